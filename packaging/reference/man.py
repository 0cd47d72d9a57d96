"""Manual pages, in roff."""

import os
import textwrap
import time

from reference.sources import Entry, Help, Setting

_MANUAL = "The manual is installed with Sluice, in share/doc/sluice."


def _escaped(text: str) -> str:
    return text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def _text(text: str) -> str:
    lines = textwrap.wrap(text, 66, break_long_words=False, break_on_hyphens=False)
    return "".join(f"{_guarded(_escaped(line))}\n" for line in lines)


def _guarded(line: str) -> str:
    return rf"\&{line}" if line.startswith(".") else line


def _item(term: str, text: str) -> str:
    return f".TP\n\\fB{_escaped(term)}\\fR\n{_text(text)}"


def _option(option: Entry) -> str:
    value = option.value.replace("TEXT", "VALUE")
    return _item(f"{', '.join(option.flags)} {value}".strip(), option.text)


def _page(title: str, number: int, summary: str, version: str, sections: dict[str, str]) -> str:
    made = time.gmtime(float(os.environ.get("SOURCE_DATE_EPOCH", time.time())))
    day = time.strftime("%Y-%m-%d", made)
    head = f'.TH {_escaped(title.upper())} {number} {day} "{version}" "Sluice manual"\n'
    sections = {"NAME": _escaped(f"{title} - {summary.rstrip('.')}") + "\n"} | sections
    return head + "".join(f".SH {name}\n{body}" for name, body in sections.items() if body)


def command_page(title: str, command: Help, version: str) -> str:
    others = [f"sluice-{entry.name}(1)" for entry in command.subcommands] or ["sluice(1)"]
    sections = {
        "SYNOPSIS": _text(command.usage),
        "DESCRIPTION": ".PP\n".join(map(_text, command.paragraphs)),
        "COMMANDS": "".join(_item(entry.name, entry.text) for entry in command.subcommands),
        "ARGUMENTS": "".join(_item(entry.name, entry.text) for entry in command.arguments),
        "OPTIONS": "".join(map(_option, command.options)),
        "SEE ALSO": _text(", ".join([*others, "sluice-settings(7)"])) + ".PP\n" + _text(_MANUAL),
    }
    return _page(title, 1, command.paragraphs[0], version, sections)


def _setting(setting: Setting) -> str:
    facts = f"{setting.meaning} Accepts {setting.accepts}. Default: {setting.default}."
    return _item(setting.name, facts + (" All ranks must agree." if setting.shared else ""))


def settings_page(settings: list[Setting], run: Help, version: str) -> str:
    where = (
        "Sluice reads its settings in MPI_Init, from the environment and from the file that "
        "SLUICE_CONFIG names. The environment wins. Each is also an option of sluice run."
    )
    modes = [paragraph for paragraph in run.paragraphs if paragraph.startswith("A mode is")]
    sections = {
        "DESCRIPTION": ".PP\n".join(map(_text, [where, *modes])),
        "ENVIRONMENT": "".join(map(_setting, settings)),
        "SEE ALSO": _text("sluice(1), sluice-run(1)") + ".PP\n" + _text(_MANUAL),
    }
    return _page("sluice-settings", 7, "The settings of Sluice", version, sections)
