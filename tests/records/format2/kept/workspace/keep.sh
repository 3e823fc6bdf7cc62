#!/bin/sh
read offset < offset.txt
echo "{\"x\": $(($1 + offset))}" > out.json
echo "case $1" > log.txt
echo done >&2
