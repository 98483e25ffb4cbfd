"""Settings that send a case's few rows down the paths that large changes and tables take."""

from fuzz.differential.tables import Kind

_SETTINGS: tuple[dict[str, str], ...] = (
    {},
    {"FRESHET_TEST_MIRROR_BYTES": "100000000"},  # every table is mirrored, and buries its rows
    {"FRESHET_TEST_HELD_BYTES": "0"},  # everything in SQL
    {"FRESHET_TEST_HELD_BYTES": "4000"},  # memory runs out in the middle of a refresh
    {"FRESHET_TEST_MIRROR_BYTES": "100000"},  # there is room for only a few mirrors
)
# By seed modulo 7, which shares no factor with the other periods, so these meet every choice.
_WEIGHED = {3: (Kind.SOURCED, 20_000), 5: (Kind.DATED, 50_000), 6: (Kind.DATED, 3_000)}


def kind_of(seed: int) -> Kind:
    return _WEIGHED.get(seed % 7, (Kind.PLAIN, 1))[0]


def environment(seed: int) -> dict[str, str]:
    settings = dict(_SETTINGS[seed % len(_SETTINGS)])
    if seed % 7 in _WEIGHED:
        settings["FRESHET_TEST_ROW_WEIGHT"] = str(_WEIGHED[seed % 7][1])
    return settings
