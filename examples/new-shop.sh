#!/bin/sh
# new-shop.sh DIR: makes the repository that the example graphs work on.
set -eu

git var GIT_AUTHOR_IDENT >/dev/null
mkdir "${1:?name a new folder}"
cp -R "$(dirname "$0")/shop/." "$1"
cd "$1"
for job in addresses alerts archives audits backups badges baskets bundles carriers catalog coupons credits \
    currencies customs deliveries digests disputes exports feeds forecasts gifts imports invoices labels \
    ledgers margins payouts prices ratings receipts refunds reminders returns reviews sitemaps stock \
    suppliers taxes; do
    printf 'from shop.log import say\n\n\ndef run():\n    say("%s: done")\n' "$job" >"shop/jobs/$job.py"
done
git init --quiet
git add .
git commit --quiet --message "Open the shop"
