"""Completion for bash and zsh."""

import re
import shlex

from reference.sources import Entry, Help, Setting

_BASH = """\
_sluice() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} command='' at words
  COMPREPLY=()
  for ((at = 1; at < COMP_CWORD; at++)); do
    if [[ ${COMP_WORDS[at]} == -- ]]; then
      [[ $command == run ]] || return 0
      if declare -F _command_offset >/dev/null; then
        _command_offset $((at + 1))
      elif ((at + 1 == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
      fi
      return 0
    fi
    [[ $command || ${COMP_WORDS[at]} == -* ]] || command=${COMP_WORDS[at]}
  done
  # Bash splits --codec=pack into three words.
  if [[ $word == = ]]; then
    word=''
  elif [[ $before == = ]]; then
    before=${COMP_WORDS[COMP_CWORD-2]}
  fi
  case "$command $before $word" in
%s
    *) return 0 ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _sluice sluice
"""

_ZSH = """\
#compdef sluice
local curcontext=$curcontext state line
local -a subcommands=(
%s
)
_arguments -C \\
%s \\
  '1: :{_describe command subcommands}' '*:: :->rest'
[[ $state == rest ]] || return
local dashes=${words[(i)--]}
if [[ $words[1] == run ]] && ((dashes < CURRENT)); then
  shift $dashes words
  ((CURRENT -= dashes))
  _normal
  return
fi
case $words[1] in
%s
esac
"""


def choices(option: Entry, settings: list[Setting]) -> str:
    """The words that an option takes, if its setting or its help lists them all."""
    accepts = [setting.accepts for setting in settings if setting.flag in option.flags]
    said = accepts[0] if accepts else option.text.partition(". ")[0]
    listed = re.fullmatch(r"[\w-]+(, [\w-]+)* or [\w-]+", said)
    return re.sub(", | or ", " ", said) if listed else ""


def bash(helps: list[Help], settings: list[Setting]) -> str:
    def flags(command: Help) -> list[str]:
        return [flag for option in command.options for flag in option.flags]

    top, *commands = helps
    cases = {"' '*": " ".join([*(command.name for command in commands), *flags(top)])}
    for command in commands:
        cases[f"'{command.name} '*' -'*"] = " ".join(flags(command))
        for option in command.options:
            if words := choices(option, settings):
                cases["|".join(f"'{command.name} {flag} '*" for flag in option.flags)] = words
    return _BASH % "\n".join(f"    {case}) words='{words}' ;;" for case, words in cases.items())


def _zsh_options(command: Help, settings: list[Setting], indent: str) -> str:
    specifications = []
    for option in command.options:
        text = re.sub(r"([][:\\])", r"\\\1", option.text.partition(". ")[0].rstrip("."))
        words = choices(option, settings)
        action = f"({words})" if words else "_files"
        after = f"=[{text}]:value:{action}" if option.value else f"[{text}]"
        specifications += [shlex.quote(f"*{flag}{after}") for flag in option.flags]
    return " \\\n".join(indent + each for each in specifications)


def zsh(helps: list[Help], settings: list[Setting]) -> str:
    top, *commands = helps
    names = [shlex.quote(f"{entry.name}:{entry.text.rstrip('.')}") for entry in top.subcommands]
    cases = [
        f"  {command.name}) _arguments -S \\\n{_zsh_options(command, settings, '    ')} \\\n"
        "    '*:file:_files' ;;"
        for command in commands
    ]
    listed = "\n".join(f"  {name}" for name in names)
    return _ZSH % (listed, _zsh_options(top, settings, "  "), "\n".join(cases))
