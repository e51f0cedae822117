// What holds up Node programs. Usage: troubles.js garbage|blocked|regexp|closures CPU_SECONDS
const start = process.cpuUsage();
const hasTime = () => process.cpuUsage(start).user < process.argv[3] * 1e6;

// What survives a few collections is copied by each.
function litter() {
    const kept = new Array(200000);
    while (hasTime())
        for (let i = 0; i < kept.length; i++) kept[i] = { i, next: [i] };
}

function handler(turns) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
    if (turns) setImmediate(handler, turns - 1);
}

function search() {
    while (hasTime()) /^(a+)+b/.test("a".repeat(20));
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
    blocked: () => setImmediate(handler, process.argv[3] * 20),
    regexp: search,
    closures: makeClosures,
};
modes[process.argv[2]]();
