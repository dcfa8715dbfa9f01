"""Blanks who and where: the user, the host, home folders, cameras and secrets."""

import contextlib
import getpass
import re
import socket
from pathlib import Path

from ovdiag.settings.inputs import FILE_SUFFIXES
from ovdiag.settings.sources import VIDEO_SUFFIXES

# These identify nobody.
_COMMON_NAMES = frozenset({
    "root", "user", "admin", "administrator", "guest", "test", "runner", "nobody", "ubuntu",
    "debian", "linux", "localhost", "intel", "nvidia", "openvino", "ovdiag", "python", "model",
    "cache", "device", "host", "box", "edge", "camera", "cpu", "gpu",
})  # fmt: skip
_SHORTEST_NAME = 3
_SUFFIXES = (
    ".onnx",
    ".pdmodel",
    ".tflite",
    ".pb",
    ".xml",
    ".blob",
    *FILE_SUFFIXES,
    *VIDEO_SUFFIXES,
)
SUFFIX = rf"(?i:{'|'.join(map(re.escape, _SUFFIXES))})\b"
_PART = r"[^\\/\s'\":;,]+"
_PLACES = (
    # A camera's address says where it hangs, and its path may be a key.
    (re.compile(r"(?i)\brtsp://\S*[^\s.,:;)]"), "rtsp://camera"),
    (re.compile(r"(?<=://)[^/\s]*@"), ""),
    (re.compile(r"(?i)\b[a-z]:[\\/]+Users[\\/]+(?:[^\\/\n'\"]+(?=[\\/])|" + _PART + ")"), "~"),
    (re.compile(r"(?<![\w.~])(?:(?:/var)?/home|/Users)/" + _PART), "~"),
    (re.compile(r"(/home/|(?<![\w.~])(?:/run)?/media/)" + _PART), r"\1user"),
)
# An input may be called `token`, and so may a time. Its rule or its figure is no secret.
_IS = r"['\"]?\s*[=:]\s*['\"]?(?!(?:ones|zeros|random|length of|\d+\.\.\d+|[\d.,]+ m?s)\b)"
_SECRETS = (
    (re.compile(rf"(?i)(pass(?:word|wd)?|pwd|token|secret)({_IS})[^\s&'\",]+"), r"\1\2…"),
    (re.compile(r"(?i)(serial(?:[ _]?(?:number|no))?|\bs/n)(\s*[=:]\s*)[\w-]+"), r"\1\2…"),
    (re.compile(r"(?i)\b[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b"), "…"),
)
_SYSTEM_FOLDER = re.compile(
    r"/(dev(?!/shm)|usr|sys|proc|etc|lib\d*|s?bin|opt/intel|var/lib/dpkg)(?![^/])|(?i:[a-z]:\\windows\\)"
)
_SHARED_FOLDERS = ("/usr/bin/", "/usr/local/bin/", "/usr/lib/", "/usr/local/lib/", "/dev/")
_ROOT = r"(?:~?/|~\\|[A-Za-z]:[\\/]|\\\\)"
# A path's folders. Only inside quotes may they hold spaces.
_FOLDERS = re.compile(
    rf"(?<=['\"]){_ROOT}(?:[^\\/'\"\n]+[\\/]+)+(?=[^\\/'\"\n]+['\"])"
    rf"|(?<![\w/.:\\~]){_ROOT}(?:[^\\/\s'\"]+[\\/]+)+(?=[^\s'\"])|(?<![\w/.:\\])~[\\/]"
)
# A thread's name is cut at 15 letters, so three parts count too.
_ADDRESS = re.compile(r"(?<![a-zA-Z\d.])\d{1,3}(?:\.\d{1,3}){2,3}(?![\d])")
# A path, a file's name, or user@host.
_PLACE_IN_TEXT = re.compile(
    rf"(?<![\w/.:\\])(?:~?/|~\\|[A-Za-z]:[\\/]|\\\\)[^\s'\"]+|(?<![\w.-])[\w.-]+(?:{SUFFIX}|@[\w.-]+)"
)


def without_secrets(text: str) -> str:
    for pattern, replacement in _SECRETS:
        text = pattern.sub(replacement, text)
    return text


def without_addresses(name: str) -> str:
    return _ADDRESS.sub("…", name)


def last_part(path: str) -> str:
    """Returns a path's last part. It may come from Windows, so both slashes end a folder."""
    return re.split(r"[\\/]", path.rstrip("\\/"))[-1]


class Identity:
    def __init__(self, keeps_folders: bool = False) -> None:
        self.keeps_folders = keeps_folders
        self._folders: set[str] = set()
        self._places = list(_PLACES)
        with contextlib.suppress(RuntimeError):
            if len(home := str(Path.home())) > 1:
                spelled = r"[\\/]+".join(map(re.escape, re.split(r"[\\/]", home)))
                self._places.insert(0, (re.compile(rf"(?<![\w.~]){spelled}(?![\w.-]*\w)"), "~"))
        host = socket.gethostname()
        names = {host: "host", host.partition(".")[0]: "host"}
        with contextlib.suppress(KeyError, OSError):
            names[getpass.getuser()] = "user"
        # Underscores and digits end a word here, as they do in file names.
        self._names = [
            (re.compile(rf"(?i)(?<![a-z]){re.escape(name)}(?![a-z])"), stand_in)
            for name, stand_in in names.items()
            if len(name) >= _SHORTEST_NAME and name.lower() not in _COMMON_NAMES
        ]

    def learn_folder_of(self, path: str) -> None:
        """Remembers its folder, so that other paths lose that too, even if it has spaces."""
        folder = path.rstrip("\\/").removesuffix(last_part(path))
        if len(folder) > len("C:/") and re.match(_ROOT, folder) and folder not in _SHARED_FOLDERS:
            self._folders.add(folder)

    def in_path(self, path: str) -> str:
        return path if _SYSTEM_FOLDER.match(path) else self.in_log(path)

    def in_sentence(self, text: str) -> str:
        """Redacts the paths and addresses in a sentence, and leaves its words."""
        text = self._without_places(self._without_folders(text))
        return _PLACE_IN_TEXT.sub(lambda found: self.in_path(found[0]), text)

    def in_log(self, text: str) -> str:
        return self.without_people(self._without_folders(text))

    def without_people(self, text: str) -> str:
        text = without_secrets(self._without_places(text))
        for pattern, stand_in in self._names:
            text = pattern.sub(stand_in, text)
        return text

    def _without_folders(self, text: str) -> str:
        if self.keeps_folders:
            return text
        for folder in sorted(self._folders, key=len, reverse=True):
            if (name := folder[:-1]) in text:
                # A plain folder takes its place, and goes with the others below.
                text = re.sub(rf"(?<![\w/.]){re.escape(folder)}(?=[^\s'\"])", "/folder/", text)
                text = re.sub(rf"(?<![\w/.]){re.escape(name)}(?![\w-]|[./\\]\w)", "…", text)
        # The home folder's own name may say whose it is.
        text = self._without_places(text)
        return _FOLDERS.sub(lambda found: found[0] if _SYSTEM_FOLDER.match(found[0]) else "", text)

    def _without_places(self, text: str) -> str:
        for pattern, replacement in self._places:
            text = pattern.sub(replacement, text)
        return text
