# shellcheck shell=bash
# Completion for Berth's programs. Commands and options come from their --help, and the names of
# jobs, nodes and the like from the cluster. This file completes the command that it is named after.

# The words that may follow those given, from the rows of a help text that are not options.
_berth_verbs() {
	awk -v given="$*" '
		BEGIN { count = split(given, words, " ") }
		sub(/^([Uu]sage:|      ) berth key /, "  ") || /^  [a-z]/ {
			sub(/^ +/, ""); sub(/  .*/, "")
			for (i = 1; i <= count; i++)
				if (!index("|" $i, "|" words[i])) next
			if ($i ~ /^[a-z_|]+$/) { gsub(/\|/, "\n", $i); print $i }
		}'
}

# Lists things of one kind. A cluster that does not answer must not hold up the prompt.
_berth_names() {
	local -a query
	case $2 in
	job) query=(squeue --me -ho %F) ;;
	node) query=(sinfo -Nho %N) ;;
	partition) query=(sinfo -ho %R) ;;
	account | qos) query=(sacctmgr -nP show "$2" "format=${2/qos/name}") ;;
	user) compgen -u && return ;;
	*) return ;;
	esac
	timeout 2 "$1" "${query[@]}" 2>/dev/null
}

_berth_kind_of_value() {
	case $1 in
	--job | --jobs | --jobid) echo job ;;
	--nodelist | --exclude | *=NODES) echo node ;;
	--partition) echo partition ;;
	--account | --accounts) echo account ;;
	--qos) echo qos ;;
	--user | --users) echo user ;;
	esac
}

_berth() {
	local current previous berth=berth help row word name kind=
	local -a words command operands=() choices=()
	# Bash's own words break at '=' and ':'.
	read -ra words <<<"${COMP_LINE:0:COMP_POINT}."
	current=${words[-1]%.} previous=${words[-2]}
	unset 'words[-1]'
	command=("${words[0]/#\~/$HOME}")
	[[ ${command[0]} != */* ]] || berth=${command[0]%/*}/berth
	if [[ ${command[0]##*/} == berth ]] && ((${#words[@]} > 1)); then
		command+=("${words[1]}")
	fi
	name=${command[-1]##*/}
	help=$("${command[@]}" --help 2>/dev/null | sed '/^\(Refused\|Without effect\)/,/^$/d')

	[[ $current != --*=* ]] || previous=${current%%=*} current=${current#*=}
	while IFS= read -r row; do
		[[ $row =~ ^\ \ (-[[:alnum:]])?,?\ *(--[[:alnum:]_-]+)(=[^\ ]+|\ [^\ ])? ]] || continue
		choices+=("${BASH_REMATCH[2]}${BASH_REMATCH[3]:+=}")
		if [[ ${BASH_REMATCH[3]} && ($previous == "${BASH_REMATCH[1]}" || $previous == "${BASH_REMATCH[2]}") ]]; then
			kind=$(_berth_kind_of_value "${BASH_REMATCH[2]}")
			kind=${kind:-$(_berth_kind_of_value "${BASH_REMATCH[3]}")}
			kind=${kind:-file}
		fi
	done <<<"$help"

	if [[ $kind ]]; then
		mapfile -t choices < <(_berth_names "$berth" "$kind")
	elif [[ $current != -* ]]; then
		for word in "${words[@]:${#command[@]}}"; do
			[[ $word == -* ]] || operands+=("$word")
		done
		case "$name ${operands[*]}" in
		scancel* | seff* | why* | sattach* | scontrol*hold* | scontrol*re[lq]* | *'show job'*)
			mapfile -t choices < <(_berth_names "$berth" job) ;;
		labels* | *'scontrol drain' | *'show node'*) mapfile -t choices < <(_berth_names "$berth" node) ;;
		berth* | key* | report* | scontrol* | sacctmgr*)
			mapfile -t choices < <(_berth_verbs "${operands[@]}" <<<"$help") ;;
		*) choices=() ;;
		esac
	fi

	# Not by compgen, which would expand what other people have named.
	COMPREPLY=()
	for word in "${choices[@]}"; do
		[[ $word != "${current##*,}"* ]] || printf -v "COMPREPLY[${#COMPREPLY[@]}]" %s%q "${current%"${current##*,}"}" "$word"
	done
	[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
	return 0
}

complete -o default -F _berth "$(basename "${BASH_SOURCE[0]}" .bash)"
