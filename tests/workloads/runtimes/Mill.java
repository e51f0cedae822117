// Mill: says "ready" once grind() is surely compiled, and spins in it for ever.
public class Mill {
    static volatile long sink;

    static long grind(long state) {
        for (int i = 0; i < 10000; i++)
            state = state * state + 1;
        return state;
    }

    public static void main(String[] arguments) {
        for (long turn = 0;; turn++) {
            sink = grind(turn);
            if (turn == 30000)
                System.out.println("ready");
        }
    }
}
