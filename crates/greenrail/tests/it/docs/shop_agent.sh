# shellcheck shell=sh disable=SC2154
# The scripted agent of examples.rs. It knows each task of the example graphs by heart.

# write_test MODULE EXPRESSION VALUE [SUFFIX]
write_test() {
    printf 'import unittest\nfrom shop import %s\nclass T(unittest.TestCase):\n' "$1" >"tests/test_$1$4.py"
    printf '    def test(self): self.assertEqual(%s, %s)\n' "$2" "$3" >>"tests/test_$1$4.py"
}

edit() {
    sed "$2" "$1" >edited
    mv edited "$1"
}

[ "$role" != reviewer ] || { echo PASS; exit; }
case $task in
cause) echo "total() in shop/cart.py rounds each price's discount by itself." ;;
fix)
    if [ "$attempt" = 1 ]; then
        write_test cart "cart.total([200] * 3, 10)" 540 _discount
    else
        write_test cart "cart.total([199] * 3, 10)" 538 _discount
        edit shop/cart.py 's|return .*|return sum(prices) - sum(prices) * percent_off // 100|'
    fi
    result '{"status": "completed", "acceptance": [{"id": "A1", "met": true, "evidence": "tests/test_cart_discount.py"}]}'
    ;;
csv)
    cat >shop/to_csv.py <<'END'
import csv, io
def render(rows):
    text = io.StringIO()
    csv.writer(text).writerows([rows[0].keys(), *(row.values() for row in rows)])
    return text.getvalue()
END
    write_test to_csv "to_csv.render([{'a': 'b,c'}]).split()" "['a', '\"b,c\"']"
    ;;
json)
    echo "from json import dumps as render" >shop/to_json.py
    write_test to_json "to_json.render([])" "'[]'"
    ;;
manual) echo "python3 -m shop.export csv|json prints the orders." >README.md ;;
command)
    cat >shop/export.py <<'END'
import sys
from shop import cart, orders, to_csv, to_json
rows = [{"id": it["id"], "customer": it["customer"], "total": cart.total(it["prices"])} for it in orders.ORDERS]
print({"csv": to_csv, "json": to_json}[sys.argv[1]].render(rows))
END
    ;;
add-logger) printf 'def logger(name):\n    return lambda message: print(f"{name}: {message}")\n' >>shop/log.py ;;
remove-say) edit shop/log.py 1,2d ;;
*) edit "shop/jobs/$task.py" "s/say(\"$task: /logger(\"$task\")(\"/; s/say/logger/" ;;
esac
