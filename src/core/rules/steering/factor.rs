//! A Cholesky factor that grows by rows, as a model does when it takes in pending trials.

/// Four running sums let the compiler use vector instructions, and give the same result on every machine.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let count = a.len().min(b.len());
    let (a_fours, a_rest) = a[..count].as_chunks::<4>();
    let (b_fours, b_rest) = b[..count].as_chunks::<4>();
    let mut sums = [0.0; 4];
    for (a, b) in a_fours.iter().zip(b_fours) {
        for lane in 0..4 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}

pub fn add_scaled(sum: &mut [f64], scale: f64, terms: &[f64]) {
    sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += scale * term);
}

/// The inverse M of the lower Cholesky factor of a covariance K, so that K⁻¹ = MᵀM. With the inverse at hand,
/// every solve is a product, whose rows do not wait for each other.
#[derive(Clone, Default)]
pub struct CholeskyFactor {
    rows: Vec<Vec<f64>>,
}

impl CholeskyFactor {
    /// Adds a point, given its covariances with the earlier ones and its own variance, of which `noise` is a part.
    pub fn push(&mut self, covariances: &[f64], variance: f64, noise: f64) {
        let whitened = self.whiten(covariances);
        // What the earlier points leave unexplained is at least the noise, whatever rounding says.
        let scale = 1.0 / (variance - dot(&whitened, &whitened)).max(noise).sqrt();
        let mut row = self.unwhiten(&whitened);
        row.iter_mut().for_each(|entry| *entry *= -scale);
        row.push(scale);
        self.rows.push(row);
    }

    /// M times `vector`.
    pub fn whiten(&self, vector: &[f64]) -> Vec<f64> {
        self.rows.iter().map(|row| dot(row, vector)).collect()
    }

    /// Mᵀ times `vector`.
    pub fn unwhiten(&self, vector: &[f64]) -> Vec<f64> {
        let mut sum = Vec::with_capacity(self.rows.len() + 1);
        sum.resize(self.rows.len(), 0.0);
        self.rows.iter().zip(vector).for_each(|(row, scale)| add_scaled(&mut sum, *scale, row));
        sum
    }

    /// Row `at` of K⁻¹, as far as the diagonal.
    pub fn inverse_row(&self, at: usize) -> Vec<f64> {
        let mut sum = vec![0.0; at + 1];
        self.rows[at..].iter().for_each(|row| add_scaled(&mut sum, row[at], row));
        sum
    }

    /// The logarithm of the determinant of K.
    pub fn log_determinant(&self) -> f64 {
        self.rows.iter().filter_map(|row| row.last()).map(|scale| -2.0 * libm::log(*scale)).sum()
    }
}
