#!/bin/sh
. ./solve.txt
