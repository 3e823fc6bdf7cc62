#!/bin/sh
echo "cannot build" >&2
exit 1
