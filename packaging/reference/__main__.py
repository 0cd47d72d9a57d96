"""python3 -m reference SLUICE SETTINGS_PAGE SHARE_FOLDER"""

import sys
from pathlib import Path

from reference import completion, man
from reference.sources import ask, read_helps, read_settings


def main(program: Path, settings_page: Path, share: Path) -> None:
    helps, settings = read_helps(program), read_settings(settings_page)
    version = ask(program, "--version").strip()
    run = next(command for command in helps if command.name == "run")
    files = {
        "bash-completion/completions/sluice": completion.bash(helps, settings),
        "zsh/site-functions/_sluice": completion.zsh(helps, settings),
        "man/man7/sluice-settings.7": man.settings_page(settings, run, version),
    }
    for command in helps:
        title = "sluice" if command.subcommands else f"sluice-{command.name}"
        files[f"man/man1/{title}.1"] = man.command_page(title, command, version)
    for name, text in files.items():
        (share / name).parent.mkdir(parents=True, exist_ok=True)
        (share / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
