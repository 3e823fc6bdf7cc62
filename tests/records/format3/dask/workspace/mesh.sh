#!/bin/sh
echo "$1" > mesh
