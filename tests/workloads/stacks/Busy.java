// Burns CPU time in compiled Java, for as many rounds as the argument says.
public class Busy {
    static long fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    public static void main(String[] arguments) {
        long rounds = Long.parseLong(arguments[0]), sum = 0;
        for (int round = 0; round < rounds; round++) {
            sum += fibonacci(30);
            if (round == 50)
                System.out.println("ready");
        }
        System.out.println(sum);
    }
}
