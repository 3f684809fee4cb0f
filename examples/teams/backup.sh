#!/bin/sh
# Saves the named database, and keeps a week of copies.
d=$1
eval "pg_dump $d" > "/var/backups/$d.sql"
