#!/bin/bash
# Says what the slot runs. It changes nothing.
source job-lib.sh

report_good
