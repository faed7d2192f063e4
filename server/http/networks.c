#include "http/networks.h"

#include <arpa/inet.h>

#include "fireside/base/units.h"

enum { V4_BITS = 32, V6_BITS = 128 };

bool address_parse(const char *text, struct in6_addr *out)
{
    *out = (struct in6_addr){ .s6_addr = { [10] = 0xff, [11] = 0xff } };
    return inet_pton(AF_INET, text, &out->s6_addr32[3]) == 1 || inet_pton(AF_INET6, text, out) == 1;
}

bool network_parse(const char *text, struct network *out)
{
    const char *slash = strchrnul(text, '/');
    AUTO(free) char *address = mem_strndup(text, (size_t)(slash - text));
    int64_t all = strchr(address, ':') ? V6_BITS : V4_BITS, bits = all;
    if (*slash && !parse_integer(slice_of(slash + 1), 0, all, &bits))
        return false;
    out->bits = (int)(V6_BITS - all + bits);
    return address_parse(address, &out->address);
}

static bool network_contains(const struct network *network, const struct in6_addr *address)
{
    for (int bit = 0; bit < network->bits; bit++)
        if ((network->address.s6_addr[bit / 8] ^ address->s6_addr[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}

bool networks_contain(const network_list *networks, const char *address)
{
    struct in6_addr parsed;
    if (!address_parse(address, &parsed))
        return false;
    vec_each (network, networks)
        if (network_contains(network, &parsed))
            return true;
    return false;
}
