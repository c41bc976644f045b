// Which worker, a block or a cluster, does which steps of which tile.
//
// Workers take the first `whole` tiles in turn. The steps of the remaining tiles are laid
// end to end, and cut into equal runs for `sharers` workers: that is stream-K. Where the
// sharers are a multiple of those tiles, it is plain split-K.
#pragma once
#include "ops/number.cuh"

struct Job {
    int row, col;     // the block's first rows of the operands A and B
    int2 repeated;    // how many of those rows of A and of B belong to the tiles before
    int expert, end;  // whose weights it uses, and where that expert's rows of x end
    int first, last;  // it takes the steps from `first` to before `last`
    int helpers;      // how many workers just before this one take its earlier steps
    bool backwards;   // to begin with what L2 saw last

    __device__ int slice(int step) const {
        return backwards ? first + last - 1 - step : step;
    }
};

class Schedule {
    static constexpr int HEIGHT = CLUSTER * TILE_M;  // of a worker's tile
    static constexpr int GROUP = CLUSTER * TILE_M > 128 ? 8 : 16;  // its rows of tiles

    const int* ends;  // the row at which each expert's rows of x end
    int experts, m, n, steps, whole, sharers;
    int worker = blockIdx.x / CLUSTER, workers = gridDim.x / CLUSTER, wave = 0;
    int expert = -1, top = 0, end = 0, down = 0, across = 0, earlier = 0;
    unsigned shared_steps = 0, run_start = 0, run_end = 0;

    __device__ void next_expert() {
        earlier += down * across;
        top = end;
        expert++;
        end = GROUPED ? __shfl_sync(~0u, ends[expert], 0) : m;  // known to be uniform
        down = ceil_div(SWAP ? n : end - top, HEIGHT);
        across = ceil_div(SWAP ? end - top : n, TILE_N);
    }

    // A tile that sticks out moves back inside: ragged tiles were the slowest to load.
    __device__ static int move_back(int& first, int size, int rows) {
        int by = MOVES_BACK ? min(max(first + size - rows, 0), first) / 8 * 8 : 0;
        first -= by;
        return by;
    }

    // Tiles are numbered expert by expert, group by group, and down each column of a
    // group, so that those in progress cover a nearly square area. Odd groups run leftwards.
    __device__ bool locate(int tile, Job& job) {
        while (GROUPED && tile >= earlier + down * across) {
            if (expert == experts - 1) return false;
            next_expert();
        }
        unsigned index = tile - earlier, group = index / (GROUP * across);
        unsigned within = index - group * GROUP * across;
        unsigned height = min(GROUP, down - int(group) * GROUP), column = within / height;
        job.row = (group * GROUP + within % height) * HEIGHT + blockIdx.x % CLUSTER * TILE_M;
        job.col = (group % 2 ? across - 1 - column : column) * TILE_N;
        (SWAP ? job.col : job.row) += top;
        job.expert = expert, job.end = end;
        job.repeated = {move_back(job.row, TILE_M, SWAP ? n : m),
                        move_back(job.col, TILE_N, SWAP ? m : n)};
        return true;
    }

public:
    __device__ Schedule(const int* ends, int experts, int m, int n, int steps, int whole,
                        int sharers)
        : ends(ends), experts(experts), m(m), n(n), steps(steps), whole(whole),
          sharers(sharers) {
        next_expert();
        if (!SHARED || worker >= sharers) return;
        shared_steps = (down * across - whole) * steps;
        run_start = shared_steps * worker / sharers;
        run_end = shared_steps * (worker + 1) / sharers;
    }

    // Whether `ends` rises from 0 to m. A whole warp asks.
    __device__ bool is_sound() const {
        bool rises = ends[0] >= 0 && ends[experts - 1] == m;
        for (int i = 1 + threadIdx.x % 32; i < experts; i += 32)
            rises &= ends[i - 1] <= ends[i];
        return __all_sync(~0u, rises);
    }

    __device__ bool next(Job& job) {
        int tile = wave * workers + worker;
        job.first = 0, job.last = steps, job.helpers = 0, job.backwards = wave++ % 2;
        if (tile < whole) return locate(tile, job);
        if (!SHARED || run_end == run_start) return false;
        // From the run's end to its start, so that a worker helps before it waits for help.
        unsigned shared_tile = (run_end - 1) / steps, tile_start = shared_tile * steps;
        job.first = max(run_start, tile_start) - tile_start;
        job.last = run_end - tile_start;
        job.helpers = worker - ((tile_start + 1) * sharers - 1) / shared_steps;
        run_end = tile_start + job.first;
        return locate(whole + shared_tile, job);
    }
};
