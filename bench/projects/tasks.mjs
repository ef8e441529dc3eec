// Each task plants one fault in a working project. `plant` is [file, the good text, the bad text].
// `failing` says whether the project's own tests show the fault.
import { readFileSync } from "node:fs"

/** Reads a project from one text, in which a line `-- path --` starts each file. */
const unpack = (name) => {
  const parts = readFileSync(new URL(`${name}.txt`, import.meta.url), "utf8").split(/^-- (.+) --\n/m)
  return Object.fromEntries(parts.flatMap((part, index) => (index % 2 ? [[part, parts[index + 1]]] : [])))
}

const project = (name, test, wrap, tasks) => {
  const files = unpack(name)
  return tasks.map((task) => ({ ...task, name: `${name}-${task.name}`, files, test, hidden: wrap(task) }))
}

const javascript = ({ hidden }) => ({
  "test/hidden.test.js": `import assert from "node:assert/strict"
import { advance, checkout, receipt, search } from "../src/index.js"
import { shop } from "./fixtures.js"
const { cart, catalog, stock } = shop()
${hidden}\n`,
})

const python = ({ hidden }) => ({
  "tests/test_hidden.py": `from datetime import date
from planner import Store, Task, quick_add
from planner.output.summary import summary
from planner.query import agenda, overdue
DAY = date(2024, 3, 4)
def test_hidden():
${hidden.replace(/^ */gm, "    ")}\n`,
})

const go = ({ hidden, plant }) => {
  const [folder] = plant[0].split("/")
  const body = `func TestHidden(t *testing.T) {\nmust := func(ok bool) { t.Helper(); if !ok { t.Fail() } }\n${hidden}\n}`
  return { [`${folder}/hidden_test.go`]: `package ${folder}\nimport "testing"\n${body}\n` }
}

export const tasks = [
  ...project("shop", "node --test", javascript, [
    {
      name: "cents",
      text: "A customer sent us a receipt that shows a mug at $12.5. It costs $12.05. Amounts should always have two digits after the point.",
      failing: true,
      plant: ["src/util/money.js", 'String(size % 100).padStart(2, "0")', "String(size % 100)"],
      hidden: `const order = checkout(cart.add("tea"), stock, { coupon: { kind: "fixed", value: 7 } })
        assert.equal(receipt(order), "1 x Green Tea: $6.50\\nDiscount: -$0.07\\nShipping: $4.00\\nTotal: $10.43")`,
    },
    {
      name: "twice",
      text: "I put two teas in my basket, went back and added one more, and now it has only one. It should have three.",
      failing: true,
      plant: ["src/cart/cart.js", "(this.quantities.get(sku) ?? 0) + quantity", "quantity"],
      hidden: `assert.equal(cart.add("mug", 3).add("tea").add("mug", 4).subtotal(), 9085)
        assert.equal(cart.lines().length, 2)`,
    },
    {
      name: "pages",
      text: "The last few search results can't be reached: with 45 matches at 20 a page, we are told there are 2 pages instead of 3.",
      failing: true,
      plant: ["src/util/paging.js", "Math.ceil", "Math.floor"],
      hidden: `assert.deepEqual([1, 2, 3, 20].map((perPage) => search(catalog, "", { perPage }).pages), [3, 2, 1, 1])`,
    },
    {
      name: "voucher",
      text: "Someone used a fixed $20 coupon on a $6.50 order and ended up with a negative total. A discount should never be more than the goods cost.",
      failing: false,
      plant: ["src/pricing/coupons.js", "Math.min(coupon.value, subtotal)", "coupon.value"],
      hidden: `const order = checkout(cart.add("tea"), stock, { country: "DE", coupon: { kind: "fixed", value: 2000 } })
        assert.deepEqual([order.discount, order.tax, order.total], [650, 0, 400])`,
    },
    {
      name: "cancel",
      text: "When an order is cancelled, its items stay reserved, so we show products as sold out while they sit on the shelf. Cancelling should put them back in stock.",
      failing: false,
      plant: ["src/orders/status.js", '  if (status === "cancelled") stock.release(order.lines)\n', ""],
      hidden: `const paid = advance(checkout(cart.add("pot", 2), stock), "paid", stock)
        assert.equal(stock.available("pot"), 1)
        assert.equal(advance(paid, "cancelled", stock).status, "cancelled")
        assert.equal(stock.available("pot"), 3)`,
    },
  ]),
  ...project("planner", "python3 -m pytest -q", python, [
    {
      name: "estimate",
      text: "I typed 'Paint the fence ~1h30m' and the task was saved with an estimate of 30 minutes. Plain ones like ~2h work.",
      failing: true,
      plant: ["planner/parsing/durations.py", "total += int", "total = int"],
      hidden: `assert [quick_add("a ~" + text, DAY).minutes for text in ("1d2h5m", "2h", "2h15m")] == [605, 120, 135]`,
    },
    {
      name: "month",
      text: "Ticking off my monthly task that was due on 31 January crashes with a ValueError about the day. The next one should fall on the last day of February.",
      failing: true,
      plant: [
        "planner/schedule/repeat.py",
        "    last = calendar.monthrange(year, month)[1]\n    return date(year, month, min(day.day, last))",
        "    return date(year, month, day.day)",
      ],
      hidden: `store = Store()
        after = lambda *due: store.complete(store.add(Task("a", due=date(*due), repeat="monthly")).id).due
        assert after(2023, 1, 30) == date(2023, 2, 28)
        assert after(2024, 3, 31) == date(2024, 4, 30)
        assert after(2024, 7, 31) == date(2024, 8, 31)`,
    },
    {
      name: "undated",
      text: "My agenda fails with a TypeError as soon as one of the tasks has no due date. Those used to be listed at the end.",
      failing: true,
      plant: ["planner/query.py", "task.due or date.max", "task.due"],
      hidden: `tasks = [Task("c", priority=3), Task("b", priority=1), Task("a", due=date(2999, 1, 1)), Task("x", done=True)]
        assert [task.title for task in agenda(tasks)] == ["a", "b", "c"]`,
    },
    {
      name: "empty",
      text: "On a brand new list with no tasks, the summary crashes with a division by zero. I would expect '0% done, 0m left'.",
      failing: false,
      plant: ["planner/output/summary.py", "    if not tasks:\n        return 0\n", ""],
      hidden: `assert summary([]) == "0% done, 0m left"
        assert summary([Task("a", done=True)]) == "100% done, 0m left"`,
    },
    {
      name: "ids",
      text: "I lost a task. I had three, deleted the first, and added a new one: it got the same id as the third and replaced it. Ids should never be used twice.",
      failing: false,
      plant: ["planner/store.py", "self._last_id += 1", "self._last_id = len(self._tasks) + 1"],
      hidden: `store = Store()
        ids = [store.add(Task(title)).id for title in "abc"]
        store.delete(ids[0])
        ids.append(store.add(Task("d")).id)
        store.delete(ids[3])
        ids.append(store.add(Task("e")).id)
        assert len(set(ids)) == 5 and [task.title for task in store.all()] == ["b", "c", "e"]`,
    },
  ]),
  ...project("gateway", "go test ./...", go, [
    {
      name: "prefix",
      text: "Requests for /users/7/orders are sent to the users service, although the orders service has a route for exactly that. A route seems to catch any longer path too.",
      failing: true,
      plant: ["route/pattern.go", "len(want) != len(got)", "len(want) > len(got)"],
      hidden: `var table Table
        table.Add("GET", "/a/:id", "a")
        for path, want := range map[string]string{"/a": "", "/a/1": "a", "/a/1/b": ""} {
          service, _ := table.Find("GET", path)
          must(service == want)
        }`,
    },
    {
      name: "ceiling",
      text: "During last night's outage the wait between retries kept doubling until it was several minutes, although we set a maximum of ten seconds.",
      failing: true,
      plant: ["upstream/backoff.go", "\t\tif delay > b.Max {\n\t\t\treturn b.Max\n\t\t}\n", ""],
      hidden: `backoff := Backoff{Base: 100, Max: 750}
        must(backoff.Delay(2) == 400 && backoff.Delay(3) == 750 && backoff.Delay(20) == 750)`,
    },
    {
      name: "popular",
      text: "Our most popular responses keep dropping out of the cache, even though they are read all the time. Only the ones nobody has asked for lately should go.",
      failing: true,
      plant: ["cache/lru.go", "\tc.order.MoveToFront(element)\n", ""],
      hidden: `c := New(3)
        c.Put("hot", "1")
        for _, key := range []string{"a", "b", "c", "d", "e"} {
          c.Put(key, key)
          value, ok := c.Get("hot")
          must(ok && value == "1")
        }
        _, ok := c.Get("c")
        must(!ok)`,
    },
    {
      name: "wrap",
      text: "With two backends, the gateway panics with 'index out of range [2] with length 2' on the third request. It should start again from the first backend.",
      failing: true,
      plant: ["upstream/pool.go", "p.next = (p.next + 1) % len(p.Backends)", "p.next++"],
      hidden: `pool := Pool{Backends: []*Backend{{Address: "a"}, {Address: "b"}, {Address: "c"}}}
        order := ""
        for i := 0; i < 7; i++ { order += pool.Pick().Address }
        must(order == "abcabca" && (&Pool{}).Pick() == nil)`,
    },
    {
      name: "equals",
      text: "Settings whose value has an equals sign get cut short: 'health = /ping?deep=1' is read as '/ping?deep'.",
      failing: false,
      plant: ["config/config.go", 'strings.SplitN(line, "=", 2)', 'strings.Split(line, "=")'],
      hidden: `values, err := Parse("health = /ping?deep=1&x=2\\nsalt=YQ==")
        must(err == nil && values["health"] == "/ping?deep=1&x=2" && values["salt"] == "YQ==")`,
    },
  ]),
]
