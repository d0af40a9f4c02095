"""Refuses to start if an unreadable config file may have set `state` or `auth`, and the default would be unsafe."""

import ipaddress

from monitor.config import Address, FileSet, Settings
from monitor.errors import InputError
from monitor.store.location import Location


def refuse_a_stray_state(files: FileSet, settings: Settings) -> None:
    if "state" in settings.model_fields_set or not Location(settings.state).missing:
        return
    for file in files.files:
        if file.document.content is None:
            raise InputError(f"{file.fault} It may set `state`, so no new state is made in {settings.state}.")


def refuse_exposure(files: FileSet, settings: Settings, address: Address) -> None:
    if is_exposed(settings, address):
        for file in files.files:
            if file.fault and not file.likely_keys:
                raise InputError(f"{file.fault} It may set `auth`, so nothing is served on {address}.")


def is_exposed(settings: Settings, address: Address) -> bool:
    return not (settings.auth or ipaddress.ip_address(address.host).is_loopback)
