// Lists of IP addresses and networks.
#pragma once

#include <netinet/in.h>

#include "fireside/base/vec.h"

struct network {
    struct in6_addr address; // One of IPv4 is mapped into IPv6.
    int bits;
};
typedef VEC(struct network) network_list;

/** Reads an address of IPv4 or IPv6. */
bool address_parse(const char *text, struct in6_addr *out);
/** Reads "10.0.0.7", "10.0.0.0/8" or "fd00::/8". */
bool network_parse(const char *text, struct network *out);
bool networks_contain(const network_list *networks, const char *address);
