/* Drawing one of many weighted choices. For kernels: included once per instruction set. */

/* The lane that a uniform `draw` falls in. `total` is the sum of the vectors of `odds`. -1 only by rounding. */
FT_INLINE int FT_NAME(draw_lane)(const float *odds, int lanes, vfloat total, float draw)
{
    float left = draw * vsum(total);
    int lane = 0;
    for (; lane + FT_FLOATS < lanes; lane += FT_FLOATS) {
        const float passed = vsum(*(const vfloat *)(odds + lane));
        if (left < passed)
            break;
        left -= passed;
    }
    for (; lane < lanes; lane++)
        if ((left -= odds[lane]) < 0)
            return lane;
    return -1;
}
