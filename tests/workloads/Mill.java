// Mill: says "ready" once grind() is surely compiled, and spins in it for ever.
public class Mill {
    static long grind(long state) {
        for (int i = 0; i < 10000; i++)
            state = state * state + 1;
        return state;
    }

    public static void main(String[] arguments) {
        long state = 1;
        for (long turn = 0; state != 0; turn++) {
            state += grind(turn);
            if (turn == 30000)
                System.out.println("ready");
        }
    }
}
