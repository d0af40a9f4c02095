"""Reading the config again, and deciding how much of it a running daemon may take up."""

from dataclasses import dataclass, field
from pathlib import Path
from ssl import SSLContext

from monitor.config import BrokenModel, FileSet, Settings
from monitor.config.file_set import Entries
from monitor.config.stamps import Stamps, stamp_of
from monitor.daemon.access import tls_context
from monitor.daemon.state_login import StateLogin
from monitor.errors import InputError


@dataclass
class Reload:
    """The outcome of a reload. Whatever could not be applied keeps its old value."""

    files: FileSet  # the files that the running models come from
    settings: Settings
    tls: SSLContext | None
    stamps: Stamps  # of the files that it depends on
    entries: Entries = field(default_factory=dict)
    adopts_models: bool = False
    faults: list[Exception] = field(default_factory=list)  # of the config as a whole

    @property
    def broken(self) -> list[BrokenModel]:
        return [entry for entry in self.entries.values() if isinstance(entry, BrokenModel)]

    @property
    def is_ok(self) -> bool:
        return not (self.faults or self.broken)


def first_load(files: FileSet) -> Reload:
    """Raises unless the settings and at least one model can be used."""
    settings, entries = files.settings(), files.entries()
    stamps = files.stamps | _tls_stamps(settings)
    load = Reload(files, settings, tls_context(settings), stamps, entries, adopts_models=True)
    if len(load.broken) == len(entries):
        raise InputError("\nerror: ".join(dict.fromkeys(str(model.error) for model in load.broken)))
    return load


@dataclass(frozen=True)
class Reloader:
    login: StateLogin
    follows_listen: bool  # False if --listen overrides the config

    def read(self, last: Reload, stamps: Stamps, *, is_asked_for: bool) -> Reload:
        """Reads the config without applying it. `stamps` are the present ones, used if the files cannot be read."""
        reload = Reload(last.files, last.settings, last.tls, stamps)
        try:
            files = last.files.read_again()
            reload.entries, reload.stamps = files.entries(), dict(files.stamps)
            # In a folder, models reload even if the settings are broken, unless a shared file, which may hold their
            # defaults, has gone.
            if files.is_folder and last.files.shared_paths <= {file.path for file in files.files}:
                reload.files, reload.adopts_models = files, True
            reload.settings = self._allowed(files.settings(), last.settings, files.path, is_asked_for)
            reload.files, reload.adopts_models = files, True
        except Exception as error:
            reload.faults.append(error)
        reload.stamps |= _tls_stamps(reload.settings)
        try:
            reload.tls = tls_context(reload.settings)
        except InputError as error:  # only one of the certificate and the key may have been renewed so far
            reload.faults.append(error)
            reload.settings = reload.settings.model_copy(update={"tls": last.settings.tls})
        return reload

    def _allowed(self, new: Settings, old: Settings, path: Path, is_asked_for: bool) -> Settings:
        moved = {
            "state": not self.login.is_same_state(new.state),
            "row_store": new.row_store != old.row_store,
            "listen": self.follows_listen and new.listen != old.listen,
        }
        for key in (key for key in moved if moved[key]):
            raise InputError(f"{path}: a change of `{key}` needs a restart.")
        for key in () if is_asked_for else ("auth", "tls"):
            if getattr(old, key) and not getattr(new, key):
                raise InputError(f"{path}: `{key}` is gone. To serve without it, send SIGHUP or restart.")
        return new


def _tls_stamps(settings: Settings) -> Stamps:
    paths = (Path(settings.tls.cert), Path(settings.tls.key)) if settings.tls else ()
    return {path: stamp_of(path) for path in paths}
