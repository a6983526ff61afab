"""Pictures, a small web app, and the steps of judging."""

import json
from io import BytesIO

from django.test import Client
from PIL import Image, ImageDraw

STYLE = """\
body { margin: 0; font: 16px sans-serif; color: #222; background: #fff; }
@media (prefers-color-scheme: dark) { body { color: #eee; background: #15161a; } }
h1 { margin: 0; padding: 16px; background: #345; color: #fff; font-size: 20px; }
main { padding: 16px; }
.total { padding: 8px; border: 1px solid #888; width: 200px; }
.spinner { width: 20px; height: 20px; background: #c33; animation: turn 0.3s linear infinite; }
@keyframes turn { to { rotate: 360deg; } }
"""


def page(title, body):
    return f'<!doctype html><link rel="stylesheet" href="/style.css"><h1>{title}</h1><main>{body}</main>\n'


SITE = {
    "site/style.css": STYLE,
    "site/index.html": page("Shop", "<p>Rice, salt and oil.</p>"),
    "site/cart.html": page("Cart", '<p class="total">To pay: 18.00</p>'),
}


def picture(text="Cart", kind="PNG", size=(320, 200), **options):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).text((20, 20), text, "black", font_size=32)
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def opened(content):
    return Image.open(BytesIO(content))


def upload(agent, name, content, *options):
    (file := agent.repo.path.parent / f"{name}.png").write_bytes(content)
    return agent.run("upload", file, *options)


def sheet(who, cycle="1"):
    return who.run("screens", cycle, "--json").json


def states(who, cycle="1"):
    return {screen["name"]: screen["state"] for screen in sheet(who, cycle)["items"]}


def passing(number):
    return {"page": number, "verdict": "pass"}


def failing(number, problem="The total is cut off"):
    return {
        "page": number,
        "verdict": "fail",
        "issues": [{"category": "Visual", "problem": problem, "evidence": "Top"}],
    }


def lines(*verdicts):
    return "".join(f"{json.dumps(verdict)}\n" for verdict in verdicts)


def give(operator, *verdicts, cycle="1", **more):
    subject = operator.api("GET", f"cycles/{cycle}/screens")["subject"]
    body = {"subject": subject, "lines": lines(*verdicts), **more}
    return operator.api("POST", f"cycles/{cycle}/screens/verdicts", body)


def send(judge, text, cycle="1", subject=None):
    (file := judge.repo.path.parent / "verdicts.jsonl").write_bytes(text.encode())
    return judge.run("judge", cycle, "--subject", subject or sheet(judge, cycle)["subject"], "-f", file)


def as_token(token):
    return Client(HTTP_HOST="127.0.0.1", headers={"Authorization": f"Bearer {token}"})
