"""The client's HTTP exchange, against answers as proxies give them."""

import socket
import threading

import pytest

from orchestration.client.transport import Interrupted, request

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: Chunked\r\n\r\n3;note\r\nwho\r\n2\r\nle\r\n"


def answered(reply):
    def serve():
        with listener.accept()[0] as connection:
            connection.recv(10_000)
            connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve).start()
        return request(f"http://127.0.0.1:{listener.getsockname()[1]}", "GET", "/", None, {}, 60)


@pytest.mark.parametrize(
    "reply",
    [
        OK + b"content-length: 5\r\n\r\nwhole",
        CHUNKED + b"0\r\n\r\n",
        b"HTTP/1.0 200\r\n\r\nwhole",
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + OK + b"\r\nwhole",
    ],
)
def test_an_answer_is_read_however_it_is_framed(reply):
    assert answered(reply) == (200, b"whole")


@pytest.mark.parametrize("reply", [b"", OK, OK + b"Content-Length: 6\r\n\r\nwhole", CHUNKED, b"SSH-2.0 200\r\n\r\n"])
def test_one_that_breaks_off_is_never_taken_for_whole(reply):
    with pytest.raises(Interrupted):
        answered(reply)
