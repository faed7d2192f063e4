// Ends a region that another binary began.
#include "fireside.h"

extern "C" void end_region_in_library()
{
    fireside_region_end();
}
