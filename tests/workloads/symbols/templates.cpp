// templates: fills and sorts containers, then spins in a method whose mangled name is several
// thousand bytes long: Grinder<Tag<0>, ..., Tag<399> >::grind.
#include <algorithm>
#include <map>
#include <utility>
#include <vector>

template <int N> struct Tag {
};

template <typename... Tags> struct Grinder {
    __attribute__((noinline)) static void grind()
    {
        for (long i = 0; i < 300000000; i++)
            __asm__ volatile("");
    }
};

template <int... N> void grind_all(std::integer_sequence<int, N...>)
{
    Grinder<Tag<N>...>::grind();
}

int main()
{
    std::vector<unsigned> numbers(1000000);
    unsigned state = 1;
    for (auto &number : numbers)
        number = state = state * 1664525 + 1013904223;
    std::map<unsigned, int> counts;
    for (auto number : numbers)
        counts[number % 4096]++;
    for (int turn = 0; turn < 4; turn++) {
        std::vector<unsigned> copy = numbers;
        std::sort(copy.begin(), copy.end());
    }
    grind_all(std::make_integer_sequence<int, 400>());
    return counts.empty();
}
