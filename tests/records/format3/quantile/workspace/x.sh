#!/bin/sh
awk -v x="$1" -v s="$2" 'BEGIN { u = s % 1000 / 1000; print "y:", u }'
