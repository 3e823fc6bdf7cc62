#!/bin/sh
echo 2 > offset.txt
echo built
