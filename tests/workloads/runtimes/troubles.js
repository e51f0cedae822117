// What holds up Node programs. Usage: troubles.js garbage|blocked|regexp|closures CPU_SECONDS
const start = process.cpuUsage();
const hasTime = () => process.cpuUsage(start).user < process.argv[3] * 1e6;

// What survives a few collections is copied by each.
function litter() {
    const kept = new Array(50000);
    while (hasTime())
        for (let i = 0; i < kept.length; i++) kept[i] = { i, next: [i] };
}

function handler(turns) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
    if (turns) setImmediate(handler, turns - 1);
}

function search() {
    // An expression is interpreted at first, so it is given short texts until it is compiled.
    for (let turn = 0; hasTime(); turn++) /^(a+)+b/.test("a".repeat(turn < 100 ? 2 : 20));
}

// Each closure is young, and dead or moved by the time that its sample is read.
function makeClosures() {
    let sum = 0;
    while (hasTime()) {
        for (let turn = 0; turn < 200; turn++) {
            const often = (n) => { while (n--) sum = [sum + n, turn][0] % 1009; };
            const seldom = (n) => { while (n--) sum = [sum + n, turn][0] % 1009; };
            often(1500);
            seldom(500);
        }
    }
}

const modes = {
    garbage: litter,
    blocked: () => setImmediate(handler, process.argv[3] * 5),
    regexp: search,
    closures: makeClosures,
};
if (process.argv[2] === "blocked") require("fs").writeSync(1, "ready\n");
modes[process.argv[2]]();
