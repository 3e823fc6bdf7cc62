#!/bin/sh
# Prints the last digit of its seed as x.
sleep "${2:-0}"
echo "{\"x\": $(($1 % 10))}"
