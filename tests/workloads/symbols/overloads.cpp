// overloads: spins in two overloads of weigh, in a function that has none, and in a lambda that is
// inlined into a method of a class in an anonymous namespace.
#define SPIN()                                                                                     \
    for (long i = 0; i < 60000000; i++)                                                            \
    __asm__ volatile("")

namespace shop
{
__attribute__((noinline)) void weigh(int)
{
    SPIN();
}

__attribute__((noinline)) void weigh(double)
{
    SPIN();
}

__attribute__((noinline)) void wrap(int)
{
    SPIN();
}
} // namespace shop

namespace
{
struct Till {
    __attribute__((always_inline)) void ring()
    {
        [] { SPIN(); }();
    }
};
} // namespace

int main()
{
    shop::weigh(1);
    shop::weigh(1.0);
    shop::wrap(1);
    Till().ring();
}
