"""A box's relevant files as an archive, so that a field problem can become a test."""

import io
import json
import posixpath
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ovdiag.errors import BadInputError
from ovdiag.records.box import Box
from ovdiag.system.box.cards import ACCESS_FILE
from ovdiag.system.box.tree import Tree

_MOST_MEMBERS = 20_000
_MOST_BYTES = 64 * 2**20
_TOP_FOLDERS = ("sys", "proc", "dev", "etc", "var")


def pack(tree: Tree, box: Box) -> bytes:
    """Only the lines that the survey read, so no serial number or name can slip in."""
    access = {card.node: [card.access, card.node_group] for card in box.cards or ()}
    files = tree.seen | ({ACCESS_FILE: json.dumps(access)} if "/dev" in tree.seen else {})
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, text in sorted(files.items()):
            member = tarfile.TarInfo(path.lstrip("/") or ".")
            content = (text or "").encode()
            member.size = len(content)
            if text is None:
                member.type, member.mode = tarfile.DIRTYPE, 0o755
            archive.addfile(member, io.BytesIO(content))
        for path, target in tree.links.items():
            member = tarfile.TarInfo(path.lstrip("/"))
            folder = posixpath.dirname(path)
            member.type = tarfile.SYMTYPE
            member.linkname = posixpath.relpath(posixpath.join(folder, target), folder)
            archive.addfile(member)
    return packed.getvalue()


@contextmanager
def opened(copy: Path) -> Iterator[Tree]:
    """A folder as it is, or an archive unpacked into a temporary one."""
    with tempfile.TemporaryDirectory(prefix="ovdiag-") as scratch:
        root = copy if copy.is_dir() else _unpack(copy, Path(scratch))
        if not any((root / name).is_dir() for name in _TOP_FOLDERS):
            raise BadInputError(f"{copy} holds none of the folders {', '.join(_TOP_FOLDERS)}.")
        yield Tree(root)


def _unpack(archive_path: Path, root: Path) -> Path:
    """Every path goes through a Tree, which keeps even a hostile symlink inside the root."""
    if not archive_path.exists():
        raise BadInputError(f"There is no folder or capture {archive_path}.")
    tree, total_bytes = Tree(root), 0
    try:
        with tarfile.open(archive_path) as archive:
            for count, member in enumerate(archive):
                total_bytes += member.size
                if count > _MOST_MEMBERS or total_bytes > _MOST_BYTES:
                    raise BadInputError(f"{archive_path.name} is too large to be a capture.")
                _place(archive, member, tree.path(member.name))
    except (tarfile.TarError, OSError, EOFError, ValueError) as error:
        raise BadInputError(
            f"{archive_path.name} is neither a folder nor a whole capture."
        ) from error
    return root


def _place(archive: tarfile.TarFile, member: tarfile.TarInfo, target: Path) -> None:
    (target if member.isdir() else target.parent).mkdir(parents=True, exist_ok=True)
    if member.issym():
        target.symlink_to(member.linkname)
    elif member.isfile() and (content := archive.extractfile(member)):
        target.write_bytes(content.read())
    elif member.isdev():
        target.touch()
