//! What a stage is, and how it becomes a tower layer. Each has its own input and output, so the compiler checks the order.

use std::sync::Arc;

use tower::layer::layer_fn;
use tower::util::BoxCloneSyncService;
use tower::{Layer, Service, ServiceExt, service_fn};

use crate::message::Verdict;
use crate::store::{self, Ending, StoreError};

pub type Stages<In, Out> = BoxCloneSyncService<In, Out, StoreError>;

pub trait Stage: Send + Sync + 'static {
    type In: Send + 'static;
    type Out: Send + 'static;

    fn run(&self, input: Self::In) -> impl Future<Output = store::Result<Flow<Self::Out>>> + Send;
}

/// Stopping is an ordinary outcome. `Err` is for a store that has failed.
pub enum Flow<T> {
    Next(T),
    End(Ending),
}

impl<T> From<Verdict> for Flow<T> {
    fn from(verdict: Verdict) -> Self {
        Self::End(verdict.into())
    }
}

pub fn stage<S: Stage, Next>(stage: S) -> impl Layer<Next, Service = Stages<S::In, Next::Response>>
where
    Next: Service<S::Out, Response: From<Ending>, Error = StoreError, Future: Send> + Clone + Send + Sync + 'static,
{
    let stage = Arc::new(stage);
    layer_fn(move |next: Next| {
        let stage = stage.clone();
        Stages::new(service_fn(move |input| {
            let (stage, next) = (stage.clone(), next.clone());
            async move {
                match stage.run(input).await? {
                    Flow::Next(output) => next.oneshot(output).await,
                    Flow::End(ending) => Ok(ending.into()),
                }
            }
        }))
    })
}
