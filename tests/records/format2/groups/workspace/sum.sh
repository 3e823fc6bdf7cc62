#!/bin/sh
echo "x: $(($1 + $2 + $3 % 2))"
