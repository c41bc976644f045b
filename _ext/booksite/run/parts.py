"""The packages that the site serves. Each is fetched once, and must have the hash in parts.toml."""

import base64
import hashlib
import http.client
import io
import os
import tarfile
import tomllib
import urllib.request
import zipfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from sphinx.errors import ExtensionError

LOCK = Path(__file__).with_name("parts.toml")
CACHE = platformdirs.user_cache_path("gpubook") / "parts"
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Part:
    """An npm tarball or a wheel. `integrity` is written as npm writes it: an algorithm, a dash and base64."""

    name: str
    version: str
    licence: str
    url: str
    integrity: str

    def files(self) -> dict[str, bytes]:
        """By their paths in the package."""
        archive = io.BytesIO(self.archive())
        if self.url.endswith(".whl"):
            with zipfile.ZipFile(archive) as wheel:
                return {item.filename: wheel.read(item) for item in wheel.infolist() if not item.is_dir()}
        with tarfile.open(fileobj=archive) as tar:
            streams = ((item.name.partition("/")[2], tar.extractfile(item)) for item in tar if item.isfile())
            return {name: stream.read() for name, stream in streams if stream}

    def archive(self) -> bytes:
        file = CACHE / f"{self.name.replace('/', '-')}-{self.version}{Path(self.url).suffix}"
        if file.is_file() and self._is_intact(data := file.read_bytes()):
            return data
        try:
            with urllib.request.urlopen(self.url, timeout=_PATIENCE_SECONDS) as response:
                data = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise ExtensionError(
                f"The site needs {self.name} {self.version}, and {self.url} could not be fetched ({error}). "
                f"Try again with a network, or save that file as {file}."
            ) from None
        if not self._is_intact(data):
            raise ExtensionError(f"{self.url} does not have the hash that {LOCK.name} gives for {self.name}.")
        keep(file, data)
        return data

    def _is_intact(self, data: bytes) -> bool:
        algorithm, _, digest = self.integrity.partition("-")
        return hashlib.new(algorithm, data).digest() == base64.b64decode(digest)


def keep(file: Path, data: bytes) -> None:
    """Writes it whole or not at all, since another build may be reading the cache."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.{os.getpid()}")
    draft.write_bytes(data)
    draft.replace(file)


PARTS = {name: Part(name, **fields) for name, fields in tomllib.loads(LOCK.read_text("utf-8")).items()}
