# complete.zsh FOLDER KEYS: types into a zsh that has FOLDER's completion, and prints its line.
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
zpty -w shell 'show() { print "<<$BUFFER>>" }; zle -N show; bindkey "^T" show; print re${:-}ady'
zpty -r shell line '*ready*'
zpty -w -n shell "$2"$'\C-T'
zpty -r shell line '*<<*>>*'
print -r -- "${${line##*<<}%%>>*}"
