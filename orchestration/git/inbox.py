"""Messages in git: finding them in a peer's repository, and putting ours into our own."""

import re
from collections.abc import Container, Iterator, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from orchestration.formats.messages import ENVELOPE, PACKET_REFS, PAYLOAD, Post, read_message, read_packet
from orchestration.rules.chain import digest
from orchestration.rules.errors import BadInput, GitFailed, Problem
from orchestration.rules.inbox import bare
from orchestration.rules.limits import require_within

from .blobs import Blobs, reading
from .compare import raw_changes
from .landing import IN_THE_REFLOG, deliver, hand_over, push
from .repo import CYCLEGATE
from .source import Source
from .store import Store

HEADS = "refs/heads/"
DIALOGUE_FILE = re.compile(r"events/msg-[^/]*\.md")


class Found(NamedTuple):
    """One version of one file or packet: a message, or why it is none."""

    mark: str
    form: str
    place: str
    post: Post | None = None
    problem: str = ""
    committed: datetime | None = None


def form_of(ref: str, mailbox: str, peer: str) -> str:
    """Which form of message the ref of a peer's repository holds for this mailbox, if any."""
    if ref.startswith(PACKET_REFS):
        return "packet"
    prefix, _, topic = ref.removeprefix(HEADS).partition("/")
    if topic.rpartition("/")[2] == "dialogue":
        return "dialogue" if bare(prefix) == bare(peer) else ""
    return "branch" if topic and bare(prefix) == bare(mailbox) else ""


class Hub(Store):
    """Our copy of an agent's repository. It can be deleted at any time."""

    def prepare(self, tip: str) -> None:
        if not self.exists:
            self.create(tip)

    def take_branch(self, source: Source, refs: Mapping[str, str], branch: str = "") -> str:
        """Copy a branch, or else the main one, and give its tip. Nothing, if there is no such branch."""
        branches = {ref.removeprefix(HEADS): tip for ref, tip in refs.items() if ref.startswith(HEADS)}
        if not branch and branches:
            branch = source.default_branch(branches)
            branch = "" if "/" in branch else branch  # A repository that holds only messages has no main branch.
        if tip := branches.get(branch, ""):
            self.prepare(tip)
            if not self.take(source, tip, branch, known=self.kept(), check=False):
                raise GitFailed(f"{branch} could not be copied from {source.location}. Check it with `git fsck`.")
        return tip

    def copy(self, source: Source, tips: Mapping[str, str]) -> dict[str, str]:
        """Gives the refs that could not be copied, with why. One bad ref does not keep the others out."""
        self.prepare(next(iter(tips.values())))
        try:
            self.take_refs(source, tips, tips.values(), known=self.kept())
        except GitFailed as error:
            source.refs(PACKET_REFS)  # If the peer has gone away, that is the news.
            if len(tips) == 1:
                return dict.fromkeys(tips, error.message)
            items = list(tips.items())
            return self.copy(source, dict(items[::2])) | self.copy(source, dict(items[1::2]))
        return {}

    def messages(self, refs: Mapping[str, tuple[str, str]], main: str, seen: Container[str]) -> Iterator[Found]:
        """`refs` gives each one's form and tip. What has a mark in `seen` is not read again."""
        with reading(self) as blobs:
            for ref, (form, tip) in refs.items():
                if form != "packet":
                    yield from self._files(blobs, ref, form, tip, main, seen)
                elif (found := Found(digest([ref, tip]), form, ref)).mark not in seen:
                    try:
                        parts = (_content(blobs, f"{tip}:{path}", path) for path in (ENVELOPE, PAYLOAD))
                        yield found._replace(post=read_packet(ref, *parts))
                    except Problem as problem:
                        yield found._replace(problem=problem.message)

    def _files(self, blobs: Blobs, ref: str, form: str, tip: str, main: str, seen: Container[str]) -> Iterator[Found]:
        branch, any_message = ref.removeprefix(HEADS), form == "dialogue"
        seconds = self.text("log", "-1", "--format=%ct", tip)
        committed = datetime.fromtimestamp(min(int(seconds or 0), 2**32), UTC)
        for path, blob in self._new_files(tip, main if form == "branch" else "").items():
            if not (DIALOGUE_FILE.fullmatch(path) if form == "dialogue" else path.lower().endswith(".md")):
                continue
            found = Found(digest([ref, path, blob]), form, f"{branch}:{path}", committed=committed)
            if found.mark not in seen:
                try:
                    post = read_message(_content(blobs, blob, path).decode(errors="replace"))
                    if form == "branch" and not (post.recipients or path.startswith("threads/")):
                        continue  # Work that travels with the message.
                    yield found._replace(post=post)
                except Problem as problem:
                    yield found._replace(problem=problem.message)
            any_message = True
        if not any_message and digest([ref]) not in seen:
            yield Found(
                digest([ref]), form, branch, problem="It adds no Markdown file that has `to` or is in threads/."
            )

    def _new_files(self, tip: str, main: str) -> dict[str, str]:
        """The plain files that the branch adds or changes, with their blobs."""
        base = self.text("merge-base", tip, main, ok=(0, 1)) if main else ""
        base = (self.commit_id(f"{tip}^") or "") if base == tip else base  # It was merged before we looked.
        base = base or self.text("hash-object", "-t", "tree", "--stdin")
        files = raw_changes(self, base, tip).values()
        return {file.path: file.new_blob for file in files if file.new_mode.startswith("100")}

    def publish(self, own: Source, ref: str, files: Mapping[str, bytes], subject: str, form: str) -> None:
        """Add a message to the mailbox's own repository, never by force. Doing it again changes nothing."""
        refs, branch = own.refs(HEADS, PACKET_REFS), ref.removeprefix(HEADS)
        if ref in refs and form != "dialogue":
            return
        self.prepare(next(iter(refs.values()), "0" * 40))
        # Some readers reject a topic branch that shares no history with the main one.
        parent = "" if form == "packet" else self.take_branch(own, refs, branch if form == "dialogue" else "")
        tree = before = self.tree_of(parent) if parent else self.text("mktree")
        for path, content in files.items():
            tree = self.tree_with(tree, path, content)
        if tree == before:
            return
        commit = self.make_commit(tree, filter(None, [parent]), subject, CYCLEGATE)
        if ref in refs:
            deliver(self, own, branch, parent, commit)
        elif own.local is None:
            push(self, own, commit, ref)
        else:
            hand_over(self, own.local, commit, parent)
            own.local.text("update-ref", "--stdin", feed=f"create {ref} {commit}\n".encode(), env=IN_THE_REFLOG)


def _content(blobs: Blobs, name: str, path: str) -> bytes:
    try:
        size = blobs.size(name)
    except GitFailed:
        raise BadInput(f"It lacks the file {path}.") from None
    require_within("message", size)
    return blobs.read(name)
