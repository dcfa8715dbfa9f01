"""What each toggle and figure means, for someone who meets it for the first time."""

DEVICE = (
    "The hardware that runs the model. AUTO lets OpenVINO choose, and starts on the CPU while "
    "the GPU compiles."
)
CACHE = (
    "OpenVINO compiles a model at every start. The cache saves the result on disk, so later "
    "starts are quicker. It does not change the fps."
)
ZERO_COPY = (
    "Usually each frame is copied into OpenVINO's own memory. With zero-copy, OpenVINO reads it "
    "where it lies. On an Intel GPU, a video is then decoded there and never comes back. That "
    "helps only if frames are large and the model is fast."
)
REQUESTS = (
    "Sync runs one frame at a time, which gives the lowest latency. Async runs several at once, "
    "which usually gives more frames a second."
)
RESIZE = (
    "A video frame must be resized and converted for the model. That is done on the CPU first, "
    "or OpenVINO does it inside the model, on the chosen device."
)
DECODE = (
    "In the loop, the next frame is decoded only after the last inference. In threads, decoding "
    "and inference go on at the same time."
)
THROUGHPUT = "Frames finished in a second. Compiling and warm-up are not counted."
LATENCY = (
    "The time from handing a frame over to having its result. Half of the frames are quicker than "
    "the median. 99 in 100 are quicker than p99."
)
GENERATION = "The tokens that it writes in a second, after the first one."
FIRST_TOKEN = "The time from handing a prompt over to having the first token of the answer."
START_UP = (
    "The time to the first result: reading the model, compiling it and the first inference. The "
    "first inference is slower than the rest, so no other figure includes it."
)
MEMORY = "The RAM that the process with the model holds (its RSS). A GPU's memory is counted apart."
CPU = "How many CPU cores are kept busy. On a GPU, a whole core often goes to waiting."
BUSY = "The share of the time that the device works. Well under 90%, it waits for frames."
VIDEO_ENGINE = "The share of the time that the GPU's decoder works. It runs beside inference."
PROGRAM_MEMORY = "The RAM that the program and its child processes hold (their RSS)."
HEAP = "The memory that the program has allocated, without mapped files. A leak shows here."
HISTOGRAM = "How many calls took how long. A second hump or a long tail means uneven frames."
STAGES = (
    "The time that one frame spends in each stage. In this run, stages may overlap. Alone, each "
    "is timed with nothing else running."
)
UNCONFIRMED = (
    "These runs came one after the other, and a box's speed drifts. Compare times them "
    "alternately, which confirms a difference."
)
TRACED_THROUGHPUT = (
    "The frames it infers in a second, after its start-up. Where its calls show no cycle, it is "
    "its calls in a second."
)
TRACED_LATENCY = (
    "How long one call of the busiest model takes. An async call's time includes its wait in "
    "the device's queue."
)
START_OR_ATTACH = (
    "A program that is launched here is traced: ovdiag sees its calls, its settings and its "
    "inputs. One that already runs is never stopped, and its calls are seen with root's rights."
)
DIAGNOSE_TRACED = (
    "Diagnoses its models, and proves a fix in the program itself. It asks before it starts the "
    "program. An attached program is never started again, so only its models are diagnosed."
)
ROOT_RIGHTS = (
    "A small helper runs as root until the window closes. It only reads. With it, ovdiag sees a "
    "running program's fps, calls and latency, and the programs of other users."
)
