"""The likely remedy for a command that fails in a fresh, sandboxed checkout but works for its author."""

import re

REMEDIES = [
    (
        r"(?<![\w.+-])(\w[\w.+-]*): (?:command )?not found",
        "`{0}` is not on the server's PATH. Install it and restart the server, or install it in the set-up command.",
    ),
    (
        r"No module named '?([\w.]+)|Cannot find (?:module|package) '([^']+)'",
        "`{0}` is not installed in a fresh checkout. Install it in the set-up command.",
    ),
    (
        r"(/[\w./-]+)/\.s\.PGSQL\.\d+|(/[\w./-]+\.sock)\b",
        "The sandbox hides {0}. Add it under Sockets in the conventions.",
    ),
    (
        r"[Cc]onnection refused|ECONNREFUSED",
        "A service is not running. Start it on this machine, or give a start command in the conventions.",
    ),
    (
        r"KeyError: '([A-Z][A-Z0-9_]+)'|Set the ([A-Z][A-Z0-9_]+) environment|([A-Z][A-Z0-9_]+): unbound variable",
        "{0} is not set in a run. Add it under Variables or Secrets, or copy in the .env file that holds it.",
    ),
    (r"[\s'\"/](\.env[\w.]*)\b", "{0} is not in a fresh checkout. List it under Files to copy in."),
    (
        r"CERTIFICATE_VERIFY_FAILED|unable to get local issuer|self.signed certificate",
        "A certificate is not trusted. Start the server with SSL_CERT_FILE, PIP_CERT or NODE_EXTRA_CA_CERTS set.",
    ),
    (
        r"Could not resolve host|name resolution|ENOTFOUND|EAI_AGAIN|no such host",
        "The network is out of reach. Start the server with your proxy or index variables set.",
    ),
    (
        r"Read-only file system",
        "A run can write only to its checkout, $HOME and $TMPDIR. Point the command at one of those.",
    ),
    (
        r"Missing staticfiles manifest entry",
        "A fresh checkout has no collected static files. End the set-up command with `manage.py collectstatic`.",
    ),
    (r"no tests ran|No tests found", "No tests were found. Check the folder that the command runs in."),
]


def remedy(output: str) -> str:
    # Short lines, because the patterns would crawl over one long run of word characters.
    text = "\n".join(line[:300] for line in output[-20_000:].split("\n"))
    for pattern, advice in REMEDIES:
        if found := re.search(pattern, text):
            return advice.format(next((group for group in found.groups() if group), ""))
    return ""
