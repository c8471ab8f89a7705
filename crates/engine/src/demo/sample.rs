//! The demo's files: a till in POSIX shell, which needs nothing but the shell's own commands.

pub(super) const GIT_CONFIG: &str = "[user]\n\tname = greenrail demo\n\temail = demo@example.invalid\n";

/// The user's configuration in the demo. The agent's `command` is appended to it.
pub(super) const USER_CONFIG: &str = r#"[notify]
keep_awake = false

[run]
proof = "require"

[limits]
flake_reruns = 0

# A script inside greenrail itself. No model is called, so it really is free.
[models.scripted]
price = { input = 0, output = 0 }
reserve_usd = 0

[agents.scripted]
kind = "command"
"#;

/// The declared order makes `rename` reach the branch before `discount`, whichever of them finishes first.
pub(super) const GRAPH: &str = r#"id = "demo"
goal = "Give the till tax, discounts and loyalty points, and tidy its names. (A demo with scripted agents.)"
order = "declared"

[[tasks]]
id = "tax"
requirements = "Work out the tax on a price."
owned_paths = ["lib/tax.sh", "tests/tax.sh"]

[[tasks]]
id = "points"
requirements = "Give a loyalty point for each whole dollar."
owned_paths = ["lib/points.sh", "tests/points.sh"]

[[tasks]]
id = "rename"
requirements = "Rename cash to format_price, and update its callers."
owned_paths = ["lib"]

[[tasks]]
id = "discount"
requirements = "Print a discount as a line of the receipt."
owned_paths = ["lib/discount.sh", "tests/discount.sh"]

[[tasks]]
id = "readme"
requirements = "Describe discounts and loyalty points in the README."
depends_on = ["points", "discount"]
owned_paths = ["README.md"]
"#;

pub(super) const CHECK: [&str; 2] = ["/bin/sh", "test.sh"];

pub(super) const FILES: [(&str, &str); 7] = [
    (".gitignore", "results.tap\n"),
    ("README.md", "# till\n\nPrints the lines of a receipt. Prices are in cents. Test it with `sh test.sh`.\n"),
    (
        "greenrail.toml",
        "[[checks]]\nname = \"tests\"\ncommand = [\"/bin/sh\", \"test.sh\"]\nresults = \"results.tap\"\n",
    ),
    ("lib/price.sh", "# 1250 becomes $12.50.\ncash() {\n    printf '$%d.%02d' $(($1 / 100)) $(($1 % 100))\n}\n"),
    ("lib/receipt.sh", "item_line() {\n    echo \"$1 $(cash \"$2\")\"\n}\n"),
    ("tests/receipt.sh", "expect 'Tea $3.50' item_line Tea 350\n"),
    (
        "test.sh",
        r#"# Runs a command, and compares what it prints with the first argument.
expect() {
    wanted=$1
    shift
    got=$("$@")
    count=$((count + 1))
    if [ "$got" = "$wanted" ]; then
        echo "ok $*"
        echo "ok $count - $*" >>results.tap
    else
        echo "FAILED $*: wanted '$wanted', got '$got'"
        echo "not ok $count - $*" >>results.tap
        status=1
    fi
}

count=0
status=0
: >results.tap
for file in lib/*.sh tests/*.sh; do
    . "./$file"
done
echo "1..$count" >>results.tap
exit $status
"#,
    ),
];
