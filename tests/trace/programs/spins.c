// A small OpenMP step, after which its threads spin.
float largest(const float *values, int count) {
    float best = values[0];
#pragma omp parallel for reduction(max : best)
    for (int at = 0; at < count; at++) best = values[at] > best ? values[at] : best;
    return best;
}
