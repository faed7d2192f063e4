// Burns CPU time in a function that is inlined in a method. The argument is millions of turns.
mod shapes {
    pub struct Grid(pub u64);

    #[inline(always)]
    fn mix(turns: u64) -> u64 {
        let (mut value, mut left) = (turns, turns);
        while left > 0 {
            value = (value ^ (value >> 7)).wrapping_mul(0x9e37_79b9);
            left -= 1;
        }
        value
    }

    impl Grid {
        #[inline(never)]
        pub fn fill(&self) -> u64 {
            mix(self.0) + 1
        }
    }
}

fn main() {
    let millions: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    println!("{}", shapes::Grid(millions * 1_000_000).fill());
}
