// Takes the place of the CUDA runtime in a program that runs on the emulator.
//
// It decides nothing. Each call goes down a socket as a name, a stack and the bytes of its arguments, and
// until the answer comes this thread obeys commands. process.py is the other end, and stand_in.py appends
// one function for each call.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <unwind.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <tuple>

extern "C" {
extern char __executable_start, __etext;
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void*, size_t);
void __libc_free(void*);
ssize_t __read(int, void*, size_t), __write(int, const void*, size_t);
size_t _IO_fread(void*, size_t, size_t, FILE*), _IO_fwrite(const void*, size_t, size_t, FILE*);

// nvcc's own calls, which no public header declares.
void** __cudaRegisterFatBinary(void*);
void __cudaRegisterFunction(void**, const char*, char*, const char*);
void __cudaRegisterVar(void**, char*, char*, const char*);
void __cudaRegisterManagedVar(void**, void**, char*, const char*);
cudaError_t __cudaLaunchKernel(void*, dim3, dim3, void**, size_t, cudaStream_t);
cudaError_t cudaProfilerStart(), cudaProfilerStop();
}

namespace {

using Word = uint64_t;
enum Command : Word { RETURN, READ, WRITE, ROOM, MAP, UNMAP, PROTECT, CALL, PRINT, KEEP, FLUSH, EXIT };
constexpr int DEEPEST = 48;
constexpr Word FIRST_ADDRESS = 0x3000'0000'0000, END_ADDRESS = 0x5000'0000'0000;  // as in device/memory.py

int line = -1;  // none in a forked child
pthread_mutex_t turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, heap_lock = PTHREAD_MUTEX_INITIALIZER;
thread_local sigjmp_buf* on_bad_address;

// The blocks that malloc has given out, so that a copy can be held to the size of its host buffer.
template <class T> struct Untracked {
    using value_type = T;
    Untracked() = default;
    template <class U> Untracked(Untracked<U>) {}
    T* allocate(size_t count) { return (T*)__libc_malloc(count * sizeof(T)); }
    void deallocate(T* block, size_t) { __libc_free(block); }
};
using Blocks = std::map<Word, Word, std::less<Word>, Untracked<std::pair<const Word, Word>>>;

Blocks* blocks;  // made before any constructor, and never destroyed

template <class Use> void with_blocks(Use use) {
    pthread_mutex_lock(&heap_lock);
    if (!blocks) blocks = new (__libc_malloc(sizeof(Blocks))) Blocks;
    use(*blocks);
    pthread_mutex_unlock(&heap_lock);
}
void* tracked(void* block, size_t size) {
    if (block) with_blocks([&](Blocks& blocks) { blocks[(Word)block] = size; });
    return block;
}
void forget(void* block) { with_blocks([&](Blocks& blocks) { blocks.erase((Word)block); }); }

// `frames` are places in the executable, innermost first. `tops` end the stack's frames.
struct Stack {
    Word frames[DEEPEST], tops[DEEPEST], frame_count = 0, top_count = 0;

    Stack() {
        _Unwind_Backtrace([](_Unwind_Context* context, void* self) {
            Stack& stack = *(Stack*)self;
            int is_exact = 0;
            char* place = (char*)_Unwind_GetIPInfo(context, &is_exact);
            place -= !is_exact;  // a return address lies after its call
            if (place >= &__executable_start && place < &__etext)
                stack.frames[stack.frame_count++] = place - &__executable_start;
            stack.tops[stack.top_count++] = _Unwind_GetCFA(context);
            return stack.top_count < DEEPEST ? _URC_NO_REASON : _URC_END_OF_STACK;
        }, this);
    }
};

void put(const void* data, size_t size) {
    for (ssize_t sent; size; data = (char*)data + sent, size -= sent)
        if ((sent = send(line, data, size, MSG_NOSIGNAL)) < 0) errno == EINTR ? (void)(sent = 0) : _exit(1);
}
void get(void* data, size_t size) {
    for (ssize_t got; size; data = (char*)data + got, size -= got)
        if ((got = recv(line, data, size, 0)) <= 0) got && errno == EINTR ? (void)(got = 0) : _exit(1);
}
void answer(Word first, Word second = 0) {
    Word words[] = {first, second};
    put(words, sizeof words);
}

bool copy(void* target, const void* source, size_t size) {
    sigjmp_buf here;
    bool is_bad = sigsetjmp(here, 0);
    on_bad_address = is_bad ? nullptr : &here;
    if (!is_bad) memcpy(target, source, size);
    on_bad_address = nullptr;
    return !is_bad;
}

// All the bytes cross the line even after a bad address, so that both ends stay in step.
void transfer(Command command, char* address, Word size) {
    static char piece[1 << 17];
    bool is_good = true;
    for (Word done = 0, count; done < size; done += count) {
        count = std::min<Word>(size - done, sizeof piece);
        if (command == WRITE) get(piece, count);
        is_good = is_good && (command == WRITE ? copy(address + done, piece, count) : copy(piece, address + done, count));
        if (command == READ) put(piece, count);
    }
    answer(is_good);
}

// Where the malloc block around an address starts and ends. For the stack, only where its frame ends.
void room(Word address, const Stack& stack) {
    Word start = 0, end = 0;
    with_blocks([&](Blocks& blocks) {
        auto block = blocks.upper_bound(address);
        if (block != blocks.begin() && (--block, address < block->first + block->second))
            start = block->first, end = start + block->second;
    });
    for (Word i = 1; !end && i < stack.top_count; i++)
        if (stack.tops[i - 1] <= address && address < stack.tops[i]) end = stack.tops[i];
    answer(start, end);
}

void flush() {
    if (!ftrylockfile(stdout)) fflush(stdout), funlockfile(stdout);
}

void report(const char* name, const Stack& stack, const char* arguments, size_t size) {
    Word header[] = {strlen(name), stack.frame_count, size, (Word)pthread_self()};
    put(header, sizeof header), put(name, header[0]);
    put(stack.frames, stack.frame_count * sizeof(Word)), put(arguments, size);
}

Word obey(const Stack& stack) {
    for (Word words[5];;) {
        get(words, sizeof words);
        auto [command, a, b, c, d] = words;
        char* bytes = nullptr;
        if (command == PRINT || command == KEEP) get(bytes = (char*)__libc_malloc(a), a);
        switch (command) {
        case RETURN: return a;
        case READ: case WRITE: transfer((Command)command, (char*)a, b); break;
        case ROOM: room(a, stack); break;
        case MAP: answer((Word)mmap((void*)a, b, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); break;
        case UNMAP: munmap((void*)a, b); break;
        case PROTECT: mprotect((void*)a, b, c); break;
        case CALL: ((void (*)(Word, Word, Word))a)(b, c, d), report("", stack, nullptr, 0); break;
        case PRINT: fwrite_unlocked(bytes, 1, a, stdout), __libc_free(bytes); break;
        case KEEP: answer((Word)bytes); break;
        case FLUSH: flush(), answer(0); break;
        case EXIT: flush(), _exit(1);
        }
    }
}

template <class... Arguments> Word call(const char* name, Arguments... arguments) {
    if (line < 0) {
        fprintf(stderr, "gpubook run: a forked process calls %s, and the emulator serves only one process.\n", name);
        _exit(2);
    }
    char bytes[(1 + ... + (1 + sizeof arguments))], *end = bytes;
    ((*end = sizeof arguments, end = (char*)mempcpy(end + 1, &arguments, sizeof arguments)), ...);
    int saved = errno;
    Stack stack;
    pthread_mutex_lock(&turn);
    report(name, stack, bytes, end - bytes);
    Word result = obey(stack);
    pthread_mutex_unlock(&turn);
    errno = saved;
    return result;
}

// If the answer comes at all, the page has been opened, and the access can be tried again.
void on_signal(int number, siginfo_t* info, void*) {
    if (on_bad_address) siglongjmp(*on_bad_address, 1);
    if (line < 0 || info->si_code <= 0) signal(number, SIG_DFL), raise(number);
    else call("signal", number, info->si_addr);
}

__attribute__((constructor(101))) void start() {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    line = atoi(getenv("GPUBOOK_SOCKET"));
    fcntl(line, F_SETFD, FD_CLOEXEC);
    pthread_atfork([] { pthread_mutex_lock(&heap_lock); }, [] { pthread_mutex_unlock(&heap_lock); },
                   [] { pthread_mutex_unlock(&heap_lock), close(line), line = -1; });
    static char spare[1 << 18];  // for when the stack itself is what has overflowed
    stack_t stack = {spare, 0, sizeof spare};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = on_signal, action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigaction(number, &action, nullptr);
    call("start", &__executable_start, &stack, &cuTensorMapEncodeTiled);
}

// Once for each place in the program, since a timer may be read in a tight loop.
void timer(const char* name, void* place) {
    static thread_local void* seen[64];
    void*& slot = seen[(Word)place % 64];
    if (slot != place && line >= 0) slot = place, call("timer", name);
}

// A system call that meets a closed page fails, and raises no signal. So each page is tried first.
void touch(const void* start, size_t size, bool is_write) {
    Word page = getpagesize(), end = (Word)start + size;
    for (Word at = (Word)start; FIRST_ADDRESS <= at && at < END_ADDRESS && at < end; at += page - at % page)
        is_write ? __atomic_fetch_or((char*)at, 0, __ATOMIC_RELAXED) : *(volatile char*)at;
}

struct Configuration { dim3 grid, block; size_t shared; void* stream; };
thread_local Configuration configurations[16];  // a launch's arguments may themselves launch
thread_local int configured;

template <class> struct Signature;
template <class R, class... A> struct Signature<R(A...)> {
    using Result = R;
    template <int N> using Argument = std::tuple_element_t<N, std::tuple<A...>>;
};

}  // namespace

#define RESULT(name) Signature<decltype(name)>::Result
#define ARGUMENT(name, n) Signature<decltype(name)>::Argument<n> a##n
#define TIMER(Result, name, shown)                                                             \
    Result __real_##name(Word, Word);                                                          \
    Result __wrap_##name(Word a, Word b) { return timer(shown, __builtin_return_address(0)), __real_##name(a, b); }

extern "C" {

void* malloc(size_t size) { return tracked(__libc_malloc(size), size); }
void* calloc(size_t count, size_t size) { return tracked(__libc_calloc(count, size), count * size); }
void* realloc(void* block, size_t size) { return forget(block), tracked(__libc_realloc(block, size), size); }
void free(void* block) { forget(block), __libc_free(block); }

#define WEAK __attribute__((weak))
WEAK ssize_t read(int file, void* data, size_t size) { return touch(data, size, true), __read(file, data, size); }
WEAK ssize_t write(int file, const void* data, size_t size) { return touch(data, size, false), __write(file, data, size); }
WEAK size_t fread(void* data, size_t size, size_t count, FILE* file) {
    return touch(data, size * count, true), _IO_fread(data, size, count, file);
}
WEAK size_t fwrite(const void* data, size_t size, size_t count, FILE* file) {
    return touch(data, size * count, false), _IO_fwrite(data, size, count, file);
}

void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
char __cudaInitModule() { return 1; }
cudaError_t __cudaGetKernel(const void** kernel, const void* function) { return *kernel = function, cudaSuccess; }
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void* stream) {
    call("configure");  // only this call is made from the launch's own line
    return configurations[configured++] = {grid, block, shared, stream}, 0;
}
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void** stream) {
    if (!configured) return cudaErrorMissingConfiguration;
    Configuration& top = configurations[--configured];
    return *grid = top.grid, *block = top.block, *shared = top.shared, *stream = top.stream, cudaSuccess;
}
cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
    return {x, y, z, w, kind};
}

}  // extern "C"
