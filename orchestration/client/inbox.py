"""`cyclegate inbox`."""

from argparse import Namespace

from orchestration.formats.messages import read_message
from orchestration.formats.text import visible_line
from orchestration.rules.errors import BadInput, Problem, Refused
from orchestration.rules.words import count

from .api import Api, Document
from .console import FAILED, PASSED, WAITING, complain, listed, read_text, say
from .inbox_files import OUTPUT, StateFiles
from .waiting import poll

FIELDS = ("verb", "rationale", "reply", "skill", "next_step", "blocker", "until", "to", "context", "ground")
HOW = f"""next: close it with one verb and a one-sentence rationale, or write {OUTPUT} and run `cyclegate inbox close`
  cyclegate inbox close do RATIONALE --reply TEXT [--skill NAME]
  cyclegate inbox close defer RATIONALE --blocker TEXT --until 3d|'cycle ID'|'request N'|sync
  cyclegate inbox close delegate RATIONALE --to NAME --context TEXT [--ground GROUND, for the operator]
  cyclegate inbox close delete RATIONALE"""


def next_message(api: Api, mailbox: str | None, timeout: float | None) -> Document | None:
    def ask(before: Document, wait: float) -> Document:
        box = api.call("get_inbox", mailbox=mailbox, after=before.get("event"), wait=wait)
        return {"event": box["event"]} | api.call("next_message", mailbox=mailbox)

    taken = poll(api.call("next_message", mailbox=mailbox), lambda now: now["message"], ask, timeout)
    return dict(taken["message"]) if taken["message"] else None


def take(args: Namespace) -> int:
    api, files = Api.connected(), StateFiles()
    message = next_message(api, args.mailbox, args.timeout if args.wait else 0)
    if aside := files.hand(message):
        complain(f"note: {OUTPUT} was written for another message, so it is now {aside}.")
    if message is None:
        say(args, {"message": None}, "No message waits.")
        return WAITING
    say(args, {"message": message}, f"{message['input']}\n{HOW}")
    return PASSED


def held_message(api: Api, mailbox: str | None) -> int:
    listed = api.call("list_messages", mailbox=mailbox, limit=1_000)["items"]
    held = [message["number"] for message in listed if message["state"] == "held"]
    if len(held) != 1:
        raise Refused("There is no message in hand. Run `cyclegate inbox next`.")
    return int(held[0])


def close(args: Namespace) -> int:
    api, files = Api.connected(), StateFiles()
    given = {name: getattr(args, name) for name in FIELDS if getattr(args, name) is not None}
    number = files.number() or held_message(api, args.mailbox)
    if args.file or (not given and files.path(OUTPUT).exists()):
        given["output"] = read_text(args.file or str(files.path(OUTPUT)))
    message = api.call("close_message", number=number, **given)
    files.put_away(message, given.get("output", ""), used=not args.file and "output" in given)
    step = "" if message["state"] in ("waiting", "stuck") else "\nnext: `cyclegate inbox next`"
    say(args, message, outcome_text(message) + step)
    return PASSED


def release(args: Namespace) -> int:
    api, files = Api.connected(), StateFiles()
    message = api.call("release_message", number=files.number() or held_message(api, args.mailbox), reason=args.reason)
    files.put_away(message, "", used=False)
    say(args, message, outcome_text(message))
    return PASSED


def outcome_text(message: Document) -> str:
    if message["state"] in ("waiting", "stuck"):
        return f"message {message['number']} is {message['state']}: {message['note']}"
    lines = [message["closings"][-1]["record"], *map(_letter, message["letters"])]
    lines += [f"It comes back {message['returns']}."] if message["returns"] else []
    return "\n".join(lines)


def _letter(letter: Document) -> str:
    state = "sent" if letter["sent_at"] else "not sent yet" if letter["problem"] else "on its way"
    return visible_line(f"{letter['id']} to {letter['to']}: {state}. {letter['problem']}".strip())


def send(args: Namespace) -> int:
    api = Api.connected()

    def post(text: str) -> Document:
        said = read_message(text)
        if not args.to and len(said.recipients) != 1:
            raise BadInput("Name one recipient: as TO, or as `to:` in the front matter.")
        note: Document = {"to": args.to or said.recipients[0], "subject": args.subject or said.subject}
        letter: Document = api.call("send_message", mailbox=args.mailbox, body=args.body or said.body, **note)
        return letter

    if args.to or args.file:
        letter = post(read_text(args.file) if args.file else "")
        say(args, letter, _letter(letter))
        return PASSED
    files, letters, skipped = StateFiles(), [], []
    for file in files.outbox():
        try:
            letters.append(post(read_text(str(file))))
            files.mark_sent(file)
        except Problem as problem:
            skipped.append(file.name)
            complain(f"skipped {file.name}: {problem.message}")
    nothing = "Nothing was sent. Give TO, SUBJECT and TEXT, or put files into threads/mail/outbox/."
    say(args, {"items": letters, "skipped": skipped}, "\n".join(map(_letter, letters)) or nothing)
    return FAILED if skipped else PASSED


def _row(message: Document) -> str:
    notes = [f"{message['copies']} copies"] if message["copies"] > 1 else []
    notes += ["stale"] if message["stale"] else []
    notes += [f"back {message['returns']}"] if message["returns"] else []
    notes += message["flags"]
    line = "{number:>5}  {state:<9} {sent_at:.10}  {via}: {subject}".format_map(message)
    return visible_line(line + (f" ({'; '.join(notes)})" if notes else ""))


def listing(args: Namespace) -> int:
    found = Api.connected().call("list_messages", mailbox=args.mailbox, state=args.state, limit=1_000)
    say(args, found, listed([*map(_row, found["items"])], found["count"]) or "No messages.")
    return PASSED


def show(args: Namespace) -> int:
    message = Api.connected().call("get_message", number=args.number)
    unread = f"{_row(message)}\nIts text comes with `cyclegate inbox next`, in its turn."
    records = [f"{closing['record']}\nBy: {closing['by']}" for closing in message["closings"]]
    say(
        args, message, "\n\n".join([(message["input"] or unread).rstrip(), *records, *map(_letter, message["letters"])])
    )
    return PASSED


def _mailbox(box: Document) -> str:
    counts = ", ".join(f"{box[state]} {state}" for state in ("waiting", "held", "deferred", "escalated", "stuck"))
    lines = [
        f"{box['name']}: {counts}; {box['leaks']} of {count(box['escalations'], 'escalation')} sent back as in scope"
    ]
    lines += [f"  stale: the oldest has waited since {box['oldest']}"] if box["stale"] else []
    lines += ["  a message is looping: look at the peer's transport"] if box["looping"] else []
    for peer in box["peers"]:
        synced = f"last synced {peer['synced_at']}" if peer["synced_at"] else "never synced"
        lines.append(visible_line(f"  {peer['name']} ({peer['form']}): {synced}. {peer['problem']}".rstrip()))
    return "\n".join(lines)


def status(args: Namespace) -> int:
    api = Api.connected()
    boxes = [api.call("get_inbox", mailbox=args.mailbox)] if args.mailbox else api.call("list_mailboxes")["items"]
    nothing = "This token has no mailbox. The operator adds one under Inbox."
    say(args, {"items": boxes, "count": len(boxes)}, "\n".join(map(_mailbox, boxes)) or nothing)
    return PASSED


def sync(args: Namespace) -> int:
    api = Api.connected()

    def done(box: Document) -> bool:
        return not any(peer["syncing"] for peer in box["peers"])

    def ask(box: Document, wait: float) -> Document:
        return dict(api.call("get_inbox", mailbox=args.mailbox, after=box["event"], wait=wait))

    box = poll(api.call("sync_inbox", mailbox=args.mailbox), done, ask, args.timeout)
    say(args, box, _mailbox(box))
    return WAITING if not done(box) else FAILED if any(peer["problem"] for peer in box["peers"]) else PASSED
