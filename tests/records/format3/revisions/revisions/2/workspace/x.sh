#!/bin/sh
echo "y: $(($(cat mesh) + $1))"
