#pragma once
#define CALLS_LIBRARY_NAME "fireside-calls"
