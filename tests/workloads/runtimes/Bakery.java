// Bakery MODE ROUNDS: says "ready" after 20 rounds. With ROUNDS 0 it never ends.
//   split   knead() under bread() does three times the work of glaze() under cake()
//   calls   nothing but short calls: virtual, through an interface, and into native code
//   change  a caller is deoptimised while work goes on under it
//   lock    four threads take turns at one monitor
//   sleep   sleeps in rest()
//   litter  allocates in wrap(), and keeps most of the heap alive
import java.util.Random;

public class Bakery {
    static volatile long sink;
    static final Object oven = new Object();

    static long knead(long state, int turns) {
        for (int i = 0; i < turns; i++)
            state = state * state + 1; // the hot line
        return state;
    }

    static long glaze(long state, int turns) {
        for (int i = 0; i < turns; i++)
            state = state * state + 1;
        return state;
    }

    static void bread() {
        sink = knead(sink, 300000);
    }

    static void cake() {
        sink = glaze(sink, 100000);
    }

    interface Tin {
        long fill(long amount);
    }

    static final Tin[] tins = {amount -> weigh(amount), amount -> weigh((int) amount, "g"),
                               amount -> amount + Runtime.getRuntime().freeMemory()};

    static long weigh(long amount) {
        return amount + 1;
    }

    static long weigh(int amount, String unit) {
        return amount + unit.length();
    }

    static void fillTins() {
        long amount = 0;
        for (int i = 0; i < 20000; i++)
            amount = tins[i % 64 == 0 ? 2 : i & 1].fill(amount);
        sink = amount;
    }

    static class Recipe {
        int turns() {
            return 100000;
        }
    }

    static Recipe recipe = new Recipe();

    // Loading a subclass undoes the code that counted on there being none.
    static void experiment(boolean now) {
        if (!now)
            return;
        recipe = new Recipe() {
            int turns() {
                return 1;
            }
        };
        for (int i = 0; i < 600; i++)
            bread();
    }

    static void follow(boolean change) {
        sink += recipe.turns();
        experiment(change);
    }

    static void bake() {
        synchronized (oven) {
            sink = knead(sink, 3000000);
        }
    }

    static void rest() throws InterruptedException {
        Thread.sleep(10);
    }

    static Object[] shelf;
    static final Random random = new Random(1);

    static void wrap() {
        if (shelf == null)
            shelf = new Object[400000];
        for (int i = 0; i < 10000; i++)
            shelf[random.nextInt(shelf.length)] = new byte[48];
    }

    static void round(String mode, boolean last) throws InterruptedException {
        switch (mode) {
        case "split":
            bread();
            cake();
            break;
        case "calls":
            fillTins();
            break;
        case "change":
            follow(last);
            break;
        case "lock":
            bake();
            sink = glaze(sink, 100000);
            break;
        case "sleep":
            rest();
            break;
        default:
            wrap();
        }
    }

    static void work(String mode, long rounds) {
        try {
            for (long i = 1; i != rounds + 1 || rounds == 0; i++) {
                round(mode, i == rounds);
                if (i == 20)
                    System.out.println("ready");
            }
        } catch (InterruptedException interruption) {
            throw new AssertionError(interruption);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        String mode = arguments[0];
        long rounds = Long.parseLong(arguments[1]);
        if (!mode.equals("lock")) {
            work(mode, rounds);
            return;
        }
        for (int i = 0; i < 4; i++)
            new Thread(() -> work(mode, rounds), "baker-" + i).start();
    }
}
