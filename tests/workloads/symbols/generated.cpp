/* generated: spends half of its time in two lambdas that are inlined into mill::both(), and half in
 * the body of the coroutine mill::turn(). */
#include <coroutine>

namespace mill
{
/* In a register, since some CPUs run a loop through memory several times faster now and then. */
#define SPIN(rounds)                                                                               \
    for (unsigned long i = 0, state = 1; i < (unsigned long)(rounds); i++) {                       \
        state = state * state + 1;                                                                 \
        __asm__ volatile("" : "+r"(state));                                                        \
    }

struct Task {
    struct promise_type {
        Task get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend()
        {
            return {};
        }
        std::suspend_always final_suspend() noexcept
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
        }
    };
    std::coroutine_handle<promise_type> handle;
};

__attribute__((noinline)) Task turn(long rounds)
{
    for (;;) {
        SPIN(rounds);
        co_await std::suspend_always{};
    }
}

__attribute__((noinline)) void both(long rounds)
{
    const auto first = [rounds] { SPIN(rounds); };
    const auto second = [rounds] { SPIN(rounds); };
    first();
    second();
}
} // namespace mill

int main()
{
    const mill::Task task = mill::turn(2000000);
    for (int i = 0; i < 40; i++) {
        task.handle.resume();
        mill::both(1000000);
    }
    task.handle.destroy();
}
