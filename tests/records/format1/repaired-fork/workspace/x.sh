printf 'x,seed\n%s,%s\n' "$1" "$2" > r.csv
