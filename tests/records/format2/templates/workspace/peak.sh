#!/bin/sh
read label x
echo "The $label run peaked at $x $UNIT."
