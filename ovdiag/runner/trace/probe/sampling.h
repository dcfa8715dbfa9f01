// Samples where a thread runs, on a system that refuses ovdiag the kernel's perf events.
#pragma once

// Begins to sample the calling thread, if ovdiag asks for that and the program cannot notice.
void sample_this_thread();
